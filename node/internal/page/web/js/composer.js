// The message box, and its drafts.

/** @import {Conversation, Excerpt} from "./types.js" */
import { find, h } from "./dom.js";
import { focusOn } from "./focus.js";
import { icon } from "./icons.js";
import { post } from "./outbox.js";
import { iconButton } from "./parts.js";
import { titleOf, whyMute } from "./places.js";
import { redraw, state } from "./state.js";
import { keep, ownKey, recall } from "./storage.js";
import { attempt } from "./toasts.js";
import { attach, sendAttached, uploadsView } from "./uploads.js";

const selector = ".composer textarea";
const box = () => /** @type {HTMLTextAreaElement | null} */ (find(selector));

const draftKey = (channel = state.channel) => ownKey("draft", state.group, channel);

/** @param {string} [channel] @returns {{text: string, quote?: Excerpt}} */
export const draftIn = (channel) => recall(draftKey(channel)) ?? { text: "" };

/** @param {{text?: string, quote?: Excerpt}} changes */
function setDraft(changes) {
  const draft = { ...draftIn(), ...changes };
  keep(draftKey(), draft.text || draft.quote ? draft : undefined);
  composerDrawn();
}

/** Turns to the box, with more text in it or a message to answer. @param {{text?: string, quote?: Excerpt}} [start] */
export function compose({ text, quote } = {}) {
  if (text) setDraft({ text: [text, draftIn().text].filter(Boolean).join("\n") });
  if (quote) setDraft({ quote: { ...quote, text: quote.expires_ms ? "" : quote.text } }); // a draft may outlast the message
  focusOn(selector);
  redraw();
}

/** @param {() => void} sent */
const send = (sent) =>
  attempt(async () => {
    const { text, quote } = draftIn();
    if (text.trim()) post(text, quote);
    if (!sendAttached(quote?.id) && !text.trim()) return;
    setDraft({ text: "", quote: undefined });
    sent();
  });

/** Spreadsheets and word processors put a picture beside the text that was meant. @param {ClipboardEvent} event */
function pasted(event) {
  const { files = [], types = [] } = event.clipboardData ?? {};
  const text = event.clipboardData?.getData("text/plain") ?? "";
  const namesThem = !types.includes("text/html") && [...files].every((file) => text.includes(file.name));
  if (files.length === 0 || (text.trim() && !namesThem)) return;
  event.preventDefault();
  attach(files);
}

function dropQuote() {
  setDraft({ quote: undefined });
  compose();
}

/** @param {Conversation | null} conversation @param {() => void} sent */
export function composerView(conversation, sent) {
  const [{ quote, text }, mute] = [draftIn(), whyMute(conversation)];
  if (mute) return h("div.composer", {}, h("p.notice", {}, mute), text && h("p.text.muted", {}, `Your unsent draft: ${text}`), uploadsView());
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send(sent);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && !event.shiftKey) submit(event);
    else if (event.key === "Escape" && draftIn().quote) event.stopPropagation(), dropQuote();
    else if (event.key === "ArrowUp" && !box()?.value) event.preventDefault(), /** @type {HTMLElement | undefined} */ ([...document.querySelectorAll(".message[tabindex]")].at(-1))?.focus();
  };
  const picked = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    attach(target.files ?? []);
    target.value = "";
    compose();
  };
  // Keyed, so that if the group goes while the user is typing, the rest is not typed into the next.
  return h("form.composer", { key: state.group, onsubmit: submit },
    quote && h("div.replying", {}, icon("reply"), h("p.quote.grow", {}, "Replying to ", h("bdi.name", {}, quote.byline), " ", h("bdi", {}, quote.text)), iconButton("close", "Cancel the reply", dropQuote)),
    uploadsView(),
    h("div.entry", {},
      h("input", { type: "file", multiple: true, hidden: true, onchange: picked }),
      iconButton("attach", "Attach a file", () => find(".composer input")?.click()),
      h("textarea", {
        rows: "1", placeholder: `Message ${conversation ? titleOf(conversation) : ""}`, "aria-label": "Message",
        oninput: () => setDraft({ text: box()?.value ?? "" }), onkeydown, onpaste: pasted,
      }),
      h("button.icon-button.primary", { "aria-label": "Send", title: "Send" }, icon("send"))));
}

export function composerDrawn() {
  const [textarea, { text }] = [box(), draftIn()];
  if (textarea && textarea.value !== text) textarea.value = text;
}

// Left to itself, a browser leaves the page to open a file that is dropped on it.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (!box() || find("dialog[open]")) event.dataTransfer.dropEffect = "none";
    else if (type === "drop") attach(event.dataTransfer.files), compose();
  });
}
