// The page, as a member of its own.

import { start } from "../app.js";
import { state } from "../state.js";
import { memberBackend } from "./backend.js";
import { showGlimpse } from "./glimpse.js";
import { keepForOffline } from "./keeping.js";
import { followLinks } from "./links.js";

// A static host cannot forbid framing, by which another site could steer the user's clicks.
if (top !== self) throw new Error("The page does not run in a frame.");

state.page = new URL(".", location.href).href;
followLinks();
start(memberBackend);
showGlimpse();
keepForOffline();
