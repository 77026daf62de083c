// Runs the node, which is Go, on the browser's storage, and passes it the tabs' calls.

/** @import {Request, Report} from "../js/member/messages.js" */
import "../built/wasm_exec.js";
import { takeOver } from "./database.js";
import { Disk } from "./disk.js";
import { fileSystem } from "./files.js";

const maxTabs = 64;
const linkMs = 60_000;

/** @param {Report} message */
const report = (message) => postMessage(message);

/** @param {string} failure empty if nothing is wrong but that this worker is no longer the writer */
function fail(failure) {
  report({ ended: true, failure });
  close();
}

/** @type {Map<string, Map<number, AbortController>>} by tab, of which one that crashed says no goodbye */
const tabs = new Map();

/** @param {string} tab */
function dismiss(tab) {
  for (const call of tabs.get(tab)?.values() ?? []) call.abort();
  tabs.delete(tab);
}

/** @param {(call: object) => void} run @param {Request} request */
function take(run, { tab, id, op, args, input = "", cancel }) {
  if (id === undefined) return dismiss(tab);
  const calls = tabs.get(tab) ?? new Map();
  if (cancel) return calls.get(id)?.abort();
  tabs.delete(tab);
  tabs.set(tab, calls);
  if (tabs.size > maxTabs) dismiss([...tabs.keys()][0]);
  const [blob, task] = [new Blob([input]), new AbortController()];
  const line = (/** @type {string} */ json) => report({ tab, id, json });
  calls.set(id, task);
  run({
    op, args: JSON.stringify(args), input: blob, signal: task.signal, line,
    progress: (/** @type {number} */ done) => done > 0 && line(JSON.stringify({ progress: { done, total: blob.size } })),
    end: (/** @type {string} */ error) => (calls.delete(id), report({ tab, id, end: true, error })),
  });
}

/** Its type makes the browser save it, and never show it. @param {Blob[]} parts */
function linkTo(parts) {
  const link = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  setTimeout(() => URL.revokeObjectURL(link), linkMs);
  return link;
}

async function download() {
  const response = await fetch("../built/member.wasm");
  if (!response.ok) throw new Error(`its program could not be fetched (status ${response.status})`);
  // Not every static host knows the type, which streaming needs.
  return response.headers.get("Content-Type") === "application/wasm" ? WebAssembly.compileStreaming(response) : WebAssembly.compile(await response.arrayBuffer());
}

/** @param {string} name for the device, if it is new */
async function start(name) {
  const [program, database] = await Promise.all([download(), takeOver(() => fail(""))]);
  const serve = (/** @type {(call: object) => void} */ run) => {
    onmessage = ({ data }) => take(run, data);
    report({ epoch: database.epoch });
  };
  Object.assign(self, { fs: fileSystem(new Disk(database), console.info), serve, fail, linkTo });
  const go = new /** @type {any} */ (self).Go();
  go.argv.push(name);
  await go.run(await WebAssembly.instantiate(program, go.importObject));
  throw new Error("its program has stopped");
}

onmessage = ({ data }) => start(data).catch((error) => fail(error?.message || String(error)));
onunhandledrejection = ({ reason }) => fail(String(reason));
