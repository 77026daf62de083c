// The rows of a conversation: a message, one that is on its way, and a change of members.

/** @import {Letter} from "./outbox.js" */
/** @import {Entry, Excerpt} from "./types.js" */
import { amendments, bylineOf, textOf } from "./amend.js";
import { attachmentView } from "./attachment.js";
import { compose } from "./composer.js";
import { find, h } from "./dom.js";
import { hasExpired } from "./feed.js";
import { bytes, count, duration, time } from "./format.js";
import { icon } from "./icons.js";
import { discard, retry } from "./outbox.js";
import { avatar, badge, button, name } from "./parts.js";
import { feed, toMessage } from "./reading.js";
import { go } from "./route.js";
import { currentGroup, nameOf, ownID, redraw, state } from "./state.js";
import { withLinks } from "./text.js";

/** @type {WeakMap<Entry, ReturnType<typeof withLinks>>} */
const linked = new WeakMap();

/** @param {Entry} entry @param {boolean} [reveal] whether to turn to the map where it is not in sight */
function trace(entry, reveal) {
  Object.assign(state, { traced: entry, inspected: "" });
  if (reveal && !find(".mesh")?.offsetWidth) go({ view: "map" });
  redraw();
}

/** @param {Entry} entry @param {boolean} tabStop */
function content(entry, tabStop) {
  if (entry.deleted) return h("p.said.absent", {}, "This message was deleted.");
  if (entry.compacted) return h("p.said.absent", {}, "The text has not reached this node.");
  if (entry.blob) return attachmentView(entry, tabStop);
  if (!textOf(entry)) return h("p.said.absent", {}, entry.data ? `${bytes(atob(entry.data).length)} of binary data` : "An empty message");
  if (!linked.has(entry)) linked.set(entry, withLinks(textOf(entry)));
  return h("p.said.text", {}, linked.get(entry), entry.edited && h("small.edited", {}, " (edited)"));
}

/** @param {Excerpt | undefined} quote @param {boolean} tabStop */
function quoteView(quote, tabStop) {
  if (!quote) return h("p.quote.absent", {}, "A reply to a message that is not here");
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    toMessage(quote);
  };
  return h("button.quote", { type: "button", title: "Go to this message", tabindex: tabStop ? null : "-1", onclick },
    h("bdi.name", {}, quote.byline), " ", quote.text && !hasExpired(quote) ? h("bdi", {}, quote.text) : h("i", {}, "no text to show"));
}

/** @param {Entry} entry */
export const isUndelivered = ({ via, cursor }) => via === "local" && cursor > feed.delivered;

/** @param {Entry} entry @returns {[import("./icons.js").Icon, string]} */
function route(entry) {
  const { via, hops } = entry;
  if (isUndelivered(entry)) return ["clock", currentGroup()?.role ? "only here so far" : "not delivered"];
  if (via !== "gossip") return via === "sync" ? ["map", "by sync"] : ["check", "delivered"];
  return ["map", hops.length === 0 ? "direct" : `via ${hops.length === 1 ? nameOf(hops[0].relay) : count(hops.length, "relay")}`];
}

/** @param {Entry} entry @param {{continues: boolean, tabStop: boolean}} look */
export function messageView(entry, { continues, tabStop }) {
  const [[shape, way], actions, left] = [route(entry), amendments(entry), (entry.expires_ms ?? Infinity) - Date.now()];
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && actions.find(({ key }) => key === event.key);
    if (action) event.preventDefault(), action.run();
    else if (event.key === "Enter" && event.target === event.currentTarget) trace(entry, true);
  };
  return h("article.message", {
      key: entry.id, "data-id": entry.id, tabindex: tabStop ? "0" : "-1", "aria-current": state.traced?.id === entry.id && "true",
      class: [continues && "continues", feed.fresh.has(entry.id) && "new", isUndelivered(entry) && "undelivered"].filter(Boolean).join(" "),
      onfocus: () => trace(entry), onclick: () => trace(entry), onkeydown,
    },
    !continues && avatar(entry.account ?? entry.author, entry.account_name ?? entry.author_name),
    h("div.body", {},
      h("div.line", { class: continues && "unseen" },
        h("bdi.name", {}, bylineOf(entry)), h("time", {}, time(entry.time_ms)), feed.fresh.has(entry.id) && h("span.unseen", {}, "new")),
      entry.reply_to && !entry.deleted && quoteView(entry.quote, tabStop),
      content(entry, tabStop),
      !["chat.message", "chat.file"].includes(entry.kind) && !entry.deleted && badge(entry.kind),
      !continues && left < 86_400_000 && badge(`expires in ${duration(left)}`, "warn")),
    actions.length > 0 && h("div.tools", {}, actions.map(({ shape, label, key, run }) =>
      h("button.icon-button", { type: "button", key, title: label, "aria-label": label, "aria-keyshortcuts": key, tabindex: tabStop ? null : "-1", onclick: run }, icon(shape)))),
    h("button.route", { type: "button", tabindex: "-1", title: "Show its path on the map", onclick: () => trace(entry, true) }, icon(shape), h("span", {}, way)));
}

/** @param {Entry} entry */
export const changeView = (entry) =>
  h("p.change", { key: entry.id, "data-id": entry.id, tabindex: "-1" }, icon("members"), h("span", {}, h("bdi.name", {}, bylineOf(entry)), " ", h("bdi", {}, entry.summary), " · ", h("time", {}, time(entry.time_ms))));

/** @param {Letter} letter */
export function letterView(letter) {
  const { key, text, quote, error, again } = letter;
  const takeBack = () => {
    discard(letter);
    compose({ text, quote });
  };
  const offline = state.connection !== "open";
  return h("article.message.pending", { key },
    avatar(ownID()),
    h("div.body", {},
      h("div.line", {}, name(ownID()), !error && h("small", {}, offline ? "Waiting for the node…" : "Sending…")),
      h("p.said.text", {}, text),
      error && h("p.notice.bad", { role: "alert" }, `Not sent. ${error}`),
      // Once the node may have it, it is too late to take it back.
      (error || (offline && !again)) && h("div.actions", {},
        error && button("Try again", () => retry(letter), "quiet"), button("Edit", takeBack, "quiet"), button("Discard", () => discard(letter), "quiet risky"))));
}
