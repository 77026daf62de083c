// Picks the one tab whose worker runs the node, and carries the other tabs' calls to it.
// The choice only has to be likely to work: it is the database's epoch that keeps two workers from both writing.

/** @import {Report, Request} from "./messages.js" */
import { browserName } from "../browser.js";
import { ownScript } from "./scripts.js";

const askMs = 500;
/** A phone freezes a tab in the background, with its lock. So after this many unanswered questions a tab in sight takes over. */
const patience = 5;
const restartMs = 5000;

const channel = new BroadcastChannel("idrelay");

/** @type {{worker: Worker, epoch: number} | null} */
let own = null;
/** @type {(report: Report) => void} */
let hear = () => {};
let claim = new AbortController();
let unanswered = 0;

/** @param {Report} report @param {string} tab this one */
function spread(report, tab) {
  if (report.tab !== tab) channel.postMessage({ report });
  hear(report);
}

/** Runs the worker until it ends or the claim does. @param {string} tab @param {AbortSignal} signal @returns {Promise<string | undefined>} its failure */
const lead = (tab, signal) =>
  new Promise((resolve) => {
    const led = (own = { worker: new Worker(ownScript("worker/main.js"), { type: "module" }), epoch: 0 });
    const end = (/** @type {string | undefined} */ failure) => {
      if (own !== led) return;
      own = null;
      led.worker.terminate();
      spread({ ended: true, epoch: led.epoch, failure }, tab);
      resolve(failure);
    };
    signal.addEventListener("abort", () => end(undefined));
    led.worker.onerror = (event) => end(event.message || "its program could not be loaded");
    led.worker.onmessage = (/** @type {MessageEvent<Report>} */ { data }) => {
      if (own !== led) return;
      led.epoch = data.epoch ?? led.epoch;
      data.ended ? end(data.failure) : spread(data, tab);
    };
    led.worker.postMessage(browserName());
  });

/** Waits for this tab's turn. A page without TLS has no locks, and gets one only by taking over. @param {string} tab @param {boolean} steal */
async function seek(tab, steal) {
  claim.abort();
  const { signal } = (claim = new AbortController());
  const turn = async () => (signal.aborted ? undefined : lead(tab, signal));
  if (!navigator.locks && !steal) return;
  const failure = await (navigator.locks?.request("writer", steal ? { steal } : { signal }, turn) ?? turn()).catch((error) => {
    if (error.name === "AbortError") return undefined; // another tab has taken over
    hear({ ended: true, failure: "the browser does not let this site store anything" });
    return error;
  });
  unanswered = failure ? -restartMs / askMs : 0;
  setTimeout(() => signal.aborted || seek(tab, false), failure ? restartMs : 0);
}

/** @param {Request} request @param {number} epoch that of the worker which is to have it */
export function send(request, epoch) {
  if (own?.epoch === epoch) own.worker.postMessage(request);
  else channel.postMessage({ request, epoch });
}

/** @param {string} tab @param {(report: Report) => void} listener */
export function attend(tab, listener) {
  hear = listener;
  channel.onmessage = (/** @type {MessageEvent<{report?: Report, request?: Request, epoch?: number}>} */ { data: { report, request, epoch } }) => {
    if (report) {
      if (!report.ended) unanswered = 0;
      if (own?.epoch && !report.ended && (report.epoch ?? 0) > own.epoch) seek(tab, false);
      hear(report);
    } else if (!request && own) channel.postMessage({ report: { epoch: own.epoch } });
    else if (request && own && own.epoch === epoch) own.worker.postMessage(request);
  };
  const ask = () => {
    if (own || (document.hidden && navigator.locks)) unanswered = 0;
    else if (++unanswered > patience) (unanswered = 0), seek(tab, true);
    if (!own) channel.postMessage({});
  };
  ask();
  setInterval(ask, askMs);
  seek(tab, false);
  addEventListener("pagehide", () => claim.abort());
}
