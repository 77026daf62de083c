// The page, as a node's own console.

import { start } from "./app.js";
import { nodeBackend } from "./socket.js";

start(nodeBackend);
