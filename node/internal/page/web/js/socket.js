// The Backend of a node's own console: one WebSocket, and a token that this browser keeps.

/** @import {Backend, Link} from "./api.js" */
import { Lost } from "./api.js";
import { exchange } from "./exchange.js";
import { signIn, token } from "./signin.js";
import { wipe } from "./storage.js";

const retryMs = 1000;
/** The node sends a heartbeat each second. Without it the page first looks stale, and then starts afresh. */
const [silentMs, deadMs] = [4000, 30_000];
const signedOut = 4001;

const { stream, hear, connect } = exchange();

/** @param {(link: Link) => void} tell */
async function start(tell) {
  for (;;) {
    // Browsers slow down a WebSocket that keeps failing, so an ordinary request goes first.
    const answers = await signIn().then(() => fetch("icon.svg", { method: "HEAD", signal: AbortSignal.timeout(silentMs) })).catch(() => null);
    tell(answers ? await converse(tell) : { connection: "lost" });
    connect(null);
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}

/** @param {(link: Link) => void} tell @returns {Promise<Link>} how the socket ended */
const converse = (tell) =>
  new Promise((resolve) => {
    const opened = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")), ["idrelay-console", token() || "none"]);
    let [heard, silent, admitted] = [Date.now(), true, false];
    const end = (/** @type {Link} */ link) => {
      clearInterval(watchdog);
      opened.onmessage = opened.onclose = null;
      opened.close();
      resolve(link);
    };
    const watchdog = setInterval(() => {
      if (Date.now() - heard > deadMs) end({ connection: "lost" });
      else if (Date.now() - heard > silentMs && !silent) tell({ connection: "silent" }), (silent = true);
    }, retryMs);
    opened.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      if (!admitted) connect((request) => opened.send(JSON.stringify(request)));
      [admitted, heard] = [true, Date.now()];
      if (silent && answer.browser) tell({ connection: "open", browser: answer.browser }), (silent = false);
      hear(answer);
    };
    opened.onclose = ({ code, reason }) => {
      // A refusal at the start may come from another node on the same port, so it wipes nothing.
      if (code === signedOut && admitted) wipe();
      end({ connection: code === signedOut ? "refused" : "lost", reason });
    };
  });

/** Unlike fetch, XMLHttpRequest reports its progress. @type {Backend["upload"]} */
async function upload(args, file, progress, signal) {
  const request = new XMLHttpRequest();
  let whole = false;
  request.open("POST", "v1/send/file");
  request.setRequestHeader("Authorization", `Bearer ${token()}`);
  request.upload.onprogress = (event) => progress(event.loaded / event.total);
  request.upload.onload = () => (whole = true);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(new Blob([JSON.stringify({ ...args, name: file.name }), file]));
  });
  const last = request.responseText.trim().split("\n").at(-1) ?? "";
  if (last.startsWith('{"outcome":') && last.endsWith("}}")) {
    const { error } = JSON.parse(last).outcome;
    if (error) throw new Error(error);
  } else if (whole) throw new Lost(`The node had all of ${file.name} when the sending was cut off, so it may have gone out. Look before you send it again.`);
  else if (!signal.aborted) throw new Lost(`${file.name} was not sent. It cannot be read, or the node did not take it.`);
}

/** @type {Backend} */
export const nodeBackend = { start, stream, upload };
