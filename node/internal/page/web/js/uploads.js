// Files that wait in the message box, and those on their way to the node.

import { upload } from "./api.js";
import { h } from "./dom.js";
import { bytes } from "./format.js";
import { icon } from "./icons.js";
import { button, iconButton } from "./parts.js";
import { redraw, state } from "./state.js";
import { explain, toast } from "./toasts.js";

const maxFiles = 100;

/**
 * @typedef {object} Upload
 * @property {File} file
 * @property {string} group
 * @property {string} channel
 * @property {"attached" | "queued" | "sending"} stage
 * @property {string} [replyTo]
 * @property {number} share
 * @property {AbortController} task
 */

/** @type {Set<Upload>} */
const uploads = new Set();

const here = () => [...uploads].filter(({ group, channel }) => group === state.group && channel === state.channel);

export const hasUploads = () => uploads.size > 0;

/** Nothing is sent before the user says so. @param {Iterable<File>} files */
export function attach(files) {
  const all = [...files];
  if (uploads.size + all.length > maxFiles) return toast(`At most ${maxFiles} files can wait at once. Send fewer, or an archive.`, true);
  for (const file of all) uploads.add({ file, group: state.group, channel: state.channel, stage: "attached", share: 0, task: new AbortController() });
  redraw();
}

/** @param {string} [replyTo] @returns {boolean} whether there were any */
export function sendAttached(replyTo) {
  const attached = here().filter((item) => item.stage === "attached");
  for (const item of attached) Object.assign(item, { stage: "queued", replyTo });
  next();
  return attached.length > 0;
}

async function next() {
  const item = [...uploads].find(({ stage }) => stage === "queued");
  if (!item || [...uploads].some(({ stage }) => stage === "sending")) return;
  const progress = (/** @type {number} */ share) => {
    item.share = share;
    redraw();
  };
  item.stage = "sending";
  try {
    await upload({ group: item.group, channel: item.channel, reply_to: item.replyTo }, item.file, progress, item.task.signal);
    uploads.delete(item);
  } catch (error) {
    Object.assign(item, { stage: "attached", share: 0 });
    toast(explain(error), true);
  }
  redraw();
  next();
}

/** @param {Upload[]} items */
function cancel(items) {
  for (const item of items) {
    uploads.delete(item);
    item.task.abort();
  }
  redraw();
}

export function uploadsView() {
  const items = here();
  return items.length > 0 && h("div.uploads", {},
    h("ul", { "aria-label": "Files" }, items.map((item) =>
      h("li.upload", {},
        icon("file"),
        h("bdi", {}, item.file.name),
        item.stage === "attached" ? h("small.grow", {}, `${bytes(item.file.size)} · not sent yet`) : h("progress", { value: item.share || null, "aria-label": `Sending ${item.file.name}` }),
        iconButton("close", `Remove ${item.file.name}`, () => cancel([item]))))),
    items.length > 1 && button("Cancel all", () => cancel(items), "quiet"));
}
