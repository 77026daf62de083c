// Answering, editing and deleting a message.

/** @import {Icon} from "./icons.js" */
/** @import {Entry} from "./types.js" */
import { compose } from "./composer.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { whyMute } from "./places.js";
import { feed } from "./reading.js";
import { currentGroup, isAdmin, isOwn, nameOf } from "./state.js";

/** @param {Entry} entry */
export const textOf = (entry) => entry.latest_text ?? entry.text ?? "";

/** @param {Entry} entry */
export const bylineOf = (entry) => entry.author_label ?? nameOf(entry.author, entry.author_name);

/** @param {Entry} entry */
function reply(entry) {
  const { id, order, author, time_ms, expires_ms } = entry;
  compose({ quote: { id, order, author, time_ms, expires_ms, address: feed.channel, title: "", byline: bylineOf(entry), text: textOf(entry).slice(0, 120) } });
}

/** @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
function enterSubmits(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form?.requestSubmit();
}

/** @param {{target: HTMLTextAreaElement}} event */
const caretToEnd = ({ target }) => target.selectionEnd || target.setSelectionRange(target.value.length, target.value.length);

/** @param {Entry} entry */
const edit = (entry) =>
  ask({
    title: "Edit the message",
    body: [
      field("Text", h("textarea", { name: "text", required: true, rows: "4", onkeydown: enterSubmits, onfocus: caretToEnd }, textOf(entry)),
        "The earlier text stays in the history. Delete what must go."),
    ],
    action: "Save",
    async submit({ text }, { act }) {
      if (new Blob([text]).size > 64 << 10) throw new Error("A message holds at most 64 KiB.");
      if (text !== textOf(entry)) await act("edit", { id: entry.id }, { input: text });
    },
  });

/** @param {Entry} entry */
const erase = (entry) =>
  ask({
    title: "Delete the message?",
    body: [
      h("p.quote", {}, h("bdi.name", {}, bylineOf(entry)), " ", h("bdi", {}, textOf(entry).slice(0, 200))),
      h("p", {}, currentGroup()?.encrypted
        ? "Every node erases it when it hears: at once if this device wrote it in the last day, and otherwise within 7 days. A copy that someone has made stays."
        : "This group is not encrypted, so the message is only hidden. Its bytes stay on every member's disk."),
    ],
    action: "Delete",
    danger: true,
    submit: async (_, { act }) => void (await act("delete", { id: entry.id })),
  });

/** @param {Entry} entry @returns {{shape: Icon, label: string, key: string, run: () => void}[]} what the user can do with it */
export function amendments(entry) {
  if (entry.deleted || !currentGroup()?.role) return [];
  const [own, writes] = [isOwn(entry.author), !whyMute(feed.conversation)];
  const changeable = !entry.frame && !/^(identity|money|document)\./.test(entry.kind);
  const all = /** @type {const} */ ([
    { shape: "reply", label: "Reply", key: "r", run: () => reply(entry), offered: writes },
    { shape: "edit", label: "Edit", key: "e", run: () => edit(entry), offered: writes && own && changeable && !entry.blob && entry.text !== undefined },
    { shape: "trash", label: "Delete", key: "Delete", run: () => erase(entry), offered: changeable && (own || isAdmin()) },
  ]);
  return all.filter(({ offered }) => offered);
}
