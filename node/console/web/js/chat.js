// A channel's messages, and the scrolling that moves its feed.

import { channelsView, setChannel } from "./channels.js";
import { composerDrawn, composerView, sendFiles } from "./composer.js";
import { find, h } from "./dom.js";
import { Feed } from "./feed.js";
import { count, day, duration } from "./format.js";
import { icon } from "./icons.js";
import { invite } from "./invite.js";
import { messageView } from "./message.js";
import { button, empty, heading, iconButton } from "./parts.js";
import { currentChannel, currentGroup, isAdmin, redraw, state, whyBlind } from "./state.js";

/** How near an end of the list, in pixels, loads more; and how near the bottom counts as being there. */
const [near, touching] = [400, 24];

let feed = new Feed("", "");
/** Where the last drawing left the list, to tell the reader's scrolling from the page's. */
let placed = 0;
/** @type {{element: Element, top: number} | null} the message that must not move while others come and go */
let anchor = null;

const isBehind = () => (currentChannel()?.last ?? 0) > feed.upTo;
/** @param {HTMLElement} list */
const below = (list) => list.scrollHeight - list.scrollTop - list.clientHeight;

export const latestMessage = () => (state.view === "chat" && !whyBlind() ? feed.entries.at(-1) : undefined);

function follow() {
  feed.following = true;
  placed = 0;
  redraw();
}

/** @param {KeyboardEvent} event */
function step(event) {
  const messages = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".message")]);
  const at = messages.findIndex((message) => message.contains(document.activeElement));
  const next = messages[{ ArrowUp: at - 1, ArrowDown: at + 1, End: messages.length - 1 }[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (event.key === "End") follow();
}

function messages() {
  const { entries } = feed;
  if (!feed.loaded) return [];
  if (entries.length === 0 && feed.after === 0) {
    if (state.mesh.members.length > 1 || !isAdmin()) return [empty("chat", "No messages yet", "Write the first. Members who are offline get it when they come back.")];
    return [empty("chat", "Just this node, so far", "Invite another device. It gets all that was written before it joined.", button("Invite a device", invite, "primary"))];
  }
  const tabStop = entries.find((entry) => entry.id === state.traced?.id) ?? entries.at(-1);
  const days = entries.map((entry) => day(entry.time_ms));
  return [
    h("p.start", {}, feed.after > 0 ? "Looking further back…" : `This is the start of #${state.channel}.`),
    ...entries.flatMap((entry, i) => {
      const sameDay = days[i] === days[i - 1];
      return [!sameDay && h("p.day", { key: entry.id }, days[i]), messageView(entry, sameDay ? entries[i - 1] : undefined, entry === tabStop)];
    }),
  ];
}

export function chatView() {
  if (feed.group !== state.group || feed.channel !== state.channel) feed = new Feed(state.group, state.channel);
  const list = find(".messages");
  anchor = null;
  if (list && feed.loaded) {
    if (list.scrollTop < placed && below(list) > touching) feed.following = false;
    else if (below(list) <= touching && !isBehind()) feed.following = true;
    const edge = list.getBoundingClientRect().top;
    const element = [...list.querySelectorAll(".message .body > :is(p, button)")].find((body) => body.getBoundingClientRect().bottom > edge);
    if (element) anchor = { element, top: element.getBoundingClientRect().top };
  }
  const { messages: total = 0, keep_ms: keep = 0 } = currentChannel() ?? {};
  if (feed.following) state.seen.set(state.channel, total);
  const dropped = (/** @type {DragEvent} */ event) => {
    event.preventDefault();
    if (event.type === "drop") sendFiles(event.dataTransfer?.files ?? []);
  };
  return [
    channelsView(),
    heading(`# ${state.channel}`, `${state.indexed ? count(total, "message") : "Counting messages…"} · ${keep ? `live, kept for ${duration(keep)}` : "signed and kept for ever"}${currentGroup()?.encrypted ? " · encrypted" : ""}`,
      isAdmin() && iconButton("settings", "Channel settings", setChannel)),
    h("div.messages", { key: `${state.group} ${state.channel}`, role: "log", "aria-label": "Messages", onscroll: redraw, onkeydown: step, ondragover: dropped, ondrop: dropped }, messages()),
    !feed.following && h("div.jump", {}, h("button.button", { type: "button", onclick: follow }, icon("down"), isBehind() ? "Newer messages" : "Latest")),
    state.connection === "open" && feed.error && h("p.notice.bad", { role: "alert" }, feed.error),
    composerView(follow),
  ];
}

export function chatDrawn() {
  const list = find(".messages");
  if (!list) return;
  composerDrawn();
  if (feed.following) list.scrollTop = list.scrollHeight;
  else if (anchor?.element.isConnected) {
    const moved = anchor.element.getBoundingClientRect().top - anchor.top;
    if (moved) list.scrollTop += moved;
  }
  placed = list.scrollTop;
  if (!feed.loaded || (feed.following && isBehind())) feed.latest();
  else if (feed.after > 0 && list.scrollTop < near) feed.older();
  else if (isBehind() && below(list) < near) feed.newer();
}
