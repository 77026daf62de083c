// The Backend of a browser that is a member itself.

/** @import {Backend} from "../api.js" */
import { Lost } from "../api.js";
import { exchange } from "../exchange.js";
import { attend, send } from "./writer.js";

const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");

/** That of the worker which has this tab's calls, and the highest heard of. */
let [epoch, latest] = [0, 0];

const { stream, hear, connect } = exchange();

/** @type {Backend["start"]} */
function start(tell) {
  attend(tab, (report) => {
    if (report.tab === tab) hear({ ...report, line: report.json && JSON.parse(report.json) });
    else if (report.ended && (report.epoch === epoch || !epoch)) {
      epoch = 0;
      connect(null);
      tell(report.failure ? { connection: "lost", reason: `This browser's node cannot run: ${report.failure}.` } : { connection: "connecting" });
    } else if (!report.ended && report.epoch && report.epoch > latest) {
      const to = (epoch = latest = report.epoch);
      connect((request) => send({ ...request, tab }, to));
      tell({ connection: "open" });
    }
  });
  addEventListener("pagehide", () => send({ tab }, epoch));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** @type {Backend["upload"]} */
async function upload(args, file, progress, signal) {
  try {
    for await (const line of stream("send/file", { ...args, name: file.name }, { input: file, signal })) {
      if (line.progress) progress(line.progress.done / line.progress.total);
    }
  } catch (error) {
    if (error instanceof Lost) throw new Lost(`The sending of ${file.name} was cut off when another tab closed. It may have gone out, so look before you send it again.`);
    if (!signal.aborted) throw error;
  }
}

/** @type {Backend} */
export const memberBackend = { start, stream, upload };
