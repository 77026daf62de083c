// The counts of what is unread, as they are shown.

/** @import {Conversation} from "./types.js" */
import { h } from "./dom.js";
import { currentGroup, groupLabel, isAttentive, state } from "./state.js";

/** @type {{key: string, missed: number} | null} the conversation whose end is on the screen */
let watched = null;

/**
 * What arrives in plain sight is about to be marked, so it must not make a counter blink.
 * @param {number | null} missed how many unread messages are out of sight, or null if the end is too
 * @returns {boolean} whether that is news
 */
export function watchEnd(missed) {
  const before = JSON.stringify(watched);
  watched = missed === null ? null : { key: `${state.group} ${state.channel}`, missed };
  return before !== JSON.stringify(watched);
}

/** @param {Conversation} conversation */
export const unreadIn = ({ address, unread }) => (watched?.key === `${state.group} ${address}` && isAttentive() ? Math.min(unread, watched.missed) : unread);

/** @param {string} group */
export const unreadOf = (group) =>
  group === state.group && state.conversations.length ? state.conversations.reduce((sum, c) => sum + unreadIn(c), 0) : (state.unread[group] ?? 0);

export const unreadElsewhere = () => Object.keys(state.unread).reduce((sum, group) => sum + (group === state.group ? 0 : unreadOf(group)), 0);

/** The node stops counting at 10,000 a conversation. @param {number} n */
export const capped = (n) => (n > 9999 ? "9999+" : String(n));

/** @param {number} n @param {string} [what] */
export const counter = (n, what = "unread") => n > 0 && h("span.counter", {}, capped(n), h("span.unseen", {}, ` ${what}`));

export function showTitle() {
  const unread = state.connection === "refused" ? 0 : unreadOf(state.group) + unreadElsewhere();
  const names = state.connection === "refused" ? [] : [groupLabel(currentGroup()), state.status?.name];
  const title = (unread ? `(${capped(unread)}) ` : "") + [...names, "idrelay"].filter(Boolean).join(" · ");
  if (title !== document.title) document.title = title;
}
