// Writing messages and sending files.

import { call, upload } from "./api.js";
import { find, h } from "./dom.js";
import { icon } from "./icons.js";
import { iconButton } from "./parts.js";
import { currentGroup, redraw, state } from "./state.js";
import { attempt } from "./toasts.js";

const maxBytes = 64 << 10;

/** @type {Set<{name: string, share: number, task: AbortController}>} */
const uploads = new Set();
/** @type {Map<string, string>} unsent text, by group and channel */
const drafts = new Map();
/** Messages go one after another, to keep their order. @type {Promise<unknown>} */
let sending = Promise.resolve();
let unsaved = 0;

const place = () => `${state.group} ${state.channel}`;
const box = () => /** @type {HTMLTextAreaElement | null} */ (find(".composer textarea"));

/** @param {string} key @param {string} text */
function setDraft(key, text) {
  if (text) drafts.set(key, text);
  else drafts.delete(key);
  composerDrawn();
}

function send() {
  const { group, channel } = state;
  const key = place();
  const input = drafts.get(key) ?? "";
  if (!input.trim()) return;
  setDraft(key, "");
  unsaved++;
  redraw();
  sending = sending.then(async () => {
    const sent = await attempt(async () => {
      if (new Blob([input]).size > maxBytes) throw new Error("A message holds at most 64 KiB. Send this as a file.");
      await call("send", { group, channel }, { input });
    });
    unsaved--;
    if (!sent) setDraft(key, [input, drafts.get(key)].filter(Boolean).join("\n"));
  });
}

/** @param {Iterable<File>} files */
export async function sendFiles(files) {
  const { group, channel } = state;
  for (const file of [...files]) {
    const item = { name: file.name, share: 0, task: new AbortController() };
    const progress = (/** @type {number} */ share) => {
      item.share = share;
      redraw();
    };
    uploads.add(item);
    redraw();
    await attempt(() => upload({ group, channel }, file, progress, item.task.signal).finally(() => uploads.delete(item)));
  }
}

/** @param {() => void} sent */
export function composerView(sent) {
  if (!currentGroup()?.role) return h("p.notice.composer", {}, "This node is no longer a member. It can read what it has, but not write.");
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send();
    sent();
  };
  return h("form.composer", { onsubmit: submit },
    [...uploads].map((item) => h("div.upload", {}, icon("file"), h("bdi", {}, item.name), h("progress", { value: item.share || null }), iconButton("close", "Cancel", () => item.task.abort()))),
    h("div.entry", {},
      h("input", {
        type: "file", multiple: true, hidden: true,
        onchange: (/** @type {{target: HTMLInputElement}} */ { target }) => {
          sendFiles(target.files ?? []);
          target.value = "";
          sent();
        },
      }),
      iconButton("attach", "Send a file", () => find(".composer input")?.click()),
      h("textarea", {
        rows: "1", dir: "auto", placeholder: `Message #${state.channel}`, "aria-label": "Message",
        oninput: () => setDraft(place(), box()?.value ?? ""),
        onkeydown: (/** @type {KeyboardEvent} */ event) => void (event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)),
        onpaste: (/** @type {ClipboardEvent} */ event) => void sendFiles(event.clipboardData?.files ?? []),
      }),
      h("button.icon-button.primary", { class: unsaved > 0 && "busy", "aria-label": "Send", title: "Send" }, icon("send"))));
}

export function composerDrawn() {
  const textarea = box();
  const draft = drafts.get(place()) ?? "";
  if (textarea && textarea.value !== draft) textarea.value = draft;
}
