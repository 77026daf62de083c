// A conversation: its heading, its messages and the box below them.

/** @import {Entry} from "./types.js" */
import { showAudience } from "./audience.js";
import { channelsView, mayConfigure, setChannel } from "./channels.js";
import { composerView } from "./composer.js";
import { h } from "./dom.js";
import { focusOn } from "./focus.js";
import { day, number } from "./format.js";
import { icon } from "./icons.js";
import { invite } from "./invite.js";
import { changeView, letterView, messageView } from "./message.js";
import { lettersIn } from "./outbox.js";
import { button, empty, heading, iconButton } from "./parts.js";
import { audienceOf, keepOf, titleOf } from "./places.js";
import { feed, missed, toEnd, toFirstUnread, toStart } from "./reading.js";
import { openSearch } from "./search.js";
import { isAdmin, redraw, state } from "./state.js";
import { capped } from "./unread.js";

/** A run by one author gets its name again after so long, or after about so many lines. */
const [runMs, runLines] = [5 * 60_000, 8];

/** @param {KeyboardEvent} event */
function step(event) {
  const messages = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".messages [data-id]")]);
  const at = messages.findIndex((message) => message.contains(document.activeElement));
  if (event.key === "Home") toStart();
  else if (event.key === "End") toEnd(), focusOn(".messages");
  else if (event.key === "ArrowUp") messages.at(at < 0 ? -1 : Math.max(at - 1, 0))?.focus();
  else if (event.key === "ArrowDown" && at >= 0) messages[at + 1]?.focus();
  else return;
  event.preventDefault();
}

/** @param {Entry} entry @param {Entry | undefined} previous */
const mayContinue = (entry, previous) =>
  previous?.author === entry.author && previous.author_label === entry.author_label && !previous.summary && !entry.reply_to && Math.abs(entry.time_ms - previous.time_ms) < runMs;

/** @param {Entry[]} entries */
function history(entries) {
  const tabStop = entries.find((entry) => entry.id === state.traced?.id) ?? entries.findLast((entry) => !entry.summary);
  const firstNew = !feed.view.unread_earlier && entries.find((entry) => feed.fresh.has(entry.id));
  let [today, lines] = ["", 0];
  return entries.flatMap((entry, i) => {
    const newDay = today !== (today = day(entry.time_ms));
    if (newDay || entry === firstNew || lines >= runLines || !mayContinue(entry, entries[i - 1])) feed.heads.add(entry.id);
    const text = entry.latest_text ?? entry.text ?? "";
    lines = (feed.heads.has(entry.id) ? 0 : lines) + (entry.blob ? 3 : text.split("\n", runLines).length + text.length / 80);
    return [
      newDay && h("p.day", { key: entry.id }, today),
      entry === firstNew && h("p.day.first-new", {}, "New"),
      entry.summary ? changeView(entry) : messageView(entry, { continues: !feed.heads.has(entry.id), tabStop: entry === tabStop }),
    ];
  });
}

function messages() {
  const { entries, view, conversation } = feed;
  const letters = lettersIn(feed.group, feed.channel).filter(({ receipt }) => !receipt || (feed.loaded && receipt.cursor > view.cursor));
  if (!feed.loaded || !conversation) return letters.map(letterView);
  const [title, lonely] = [titleOf(conversation), state.mesh.members.length === 1 && isAdmin()];
  const silent = !view.more_before && !view.more_after && letters.length === 0 && entries.every((entry) => entry.summary);
  const beginning = `This is the start of ${conversation.with ? `your conversation with ${title}` : title}${conversation.keep_ms ? ", after what has expired" : ""}.`;
  return [
    !silent && h("p.start", {}, view.more_before ? "Looking further back…" : beginning),
    ...history(entries),
    ...(view.more_after ? [] : letters.map(letterView)),
    silent && (lonely
      ? empty("chat", "Just this node, so far", "Invite someone. They get all that was written before they joined.", button("Invite someone", invite, "primary"))
      : empty("chat", "No messages yet", "Write the first. Members who are offline get it when they come back.")),
  ];
}

/** @param {"up" | "down" | "check"} shape @param {string} label @param {() => void} onclick */
const jump = (shape, label, onclick) => h("button.button", { type: "button", key: shape, onclick }, icon(shape), label);

export function chatView() {
  const { following, loaded, view } = feed;
  const listed = state.conversations.find(({ address }) => address === feed.channel);
  // The box works while the node is away, so the heading must say even then who would read.
  const [conversation, unread] = [feed.conversation ?? listed ?? null, listed?.unread ?? 0];
  return [
    channelsView(),
    heading(conversation ? titleOf(conversation) : "…", conversation && `${audienceOf(conversation)} · ${keepOf(conversation)}`,
      iconButton("search", "Search", openSearch),
      conversation && iconButton("members", "Who can read this", () => showAudience(conversation)),
      conversation && mayConfigure(conversation) && iconButton("settings", "Channel settings", () => setChannel(conversation))),
    missed > 0 && h("div.jump.top", {}, h("div", {},
      jump("up", `${missed < 1000 ? number(missed) : "1,000+"} new above`, toFirstUnread), jump("check", "Mark as read", () => feed.seeAll()))),
    h("div.messages", { key: `${feed.group} ${feed.channel}`, role: "log", "aria-label": "Messages", "aria-live": following ? "polite" : "off", tabindex: "0", onscroll: redraw, onkeydown: step }, messages()),
    loaded && !following && h("div.jump", {}, h("div", {},
      view.more_before && jump("up", "Start", toStart), jump("down", unread > missed ? `Latest (${capped(unread - missed)} new)` : "Latest", toEnd))),
    state.connection === "open" && feed.error && h("p.notice.bad", { role: "alert" }, feed.error),
    composerView(conversation, toEnd),
  ];
}
