// The reader's place in a conversation: what scrolling does to the feed, and what counts as read.

/** @import {Entry} from "./types.js" */
import { find } from "./dom.js";
import { end, Feed, firstUnread, start } from "./feed.js";
import { go } from "./route.js";
import { isAttentive, redraw, state } from "./state.js";
import { keep, ownKey, recall } from "./storage.js";
import { watchEnd } from "./unread.js";

/** In pixels: how near an end of the list loads more, how near the bottom counts as being there, and what shows above a message that is sought. */
const [near, touching, headroom] = [600, 24, 72];
const settleMs = 200;

/** @typedef {{order: string, offset?: number, select?: boolean}} Spot a message, and how far below the list's top it is */

export let feed = new Feed("", "");
/** How many unread messages are above what is on the screen. */
export let missed = 0;

/** @type {Spot | null} where the list is to go, once the feed has it */
let sought = null;
/** @type {Spot | null} the message that must not move while others come and go */
let anchor = null;
/** Where the last drawing left the list, to tell the reader's scrolling from the page's. */
let placed = 0;
/** Whether the reader has asked for the end, and so would rather skip a flood than be stopped by it. */
let chasing = false;
let saving = 0;

const list = () => [find(".messages")].find((element) => element?.offsetHeight);
/** @param {HTMLElement} element */
const below = (element) => element.scrollHeight - element.scrollTop - element.clientHeight;
const spotKey = () => ownKey("spot", feed.group, feed.channel);

/** @param {HTMLElement} element the list */
function rows(element) {
  const edge = element.getBoundingClientRect().top;
  return [...element.querySelectorAll("[data-id]")].flatMap((row) => {
    const entry = feed.find(row.getAttribute("data-id") ?? "");
    // A row gains or loses its heading as a run changes, so it is held by what is below that.
    const { top, bottom } = (row.querySelector(".said") ?? row).getBoundingClientRect();
    return entry ? [{ row: /** @type {HTMLElement} */ (row), entry, offset: top - edge, inSight: bottom > edge && top < edge + element.clientHeight }] : [];
  });
}

/** @param {Spot} spot */
function seek(spot) {
  [sought, anchor, chasing, feed.following] = [spot, null, false, false];
  feed.moveTo(spot.order);
  redraw();
}

export const toStart = () => seek({ order: start, offset: Infinity });
export const toFirstUnread = () => seek({ order: firstUnread });

export function toEnd() {
  [sought, chasing, feed.following, placed] = [null, true, true, 0];
  if (feed.moving || feed.view.at !== end) feed.moveTo(end);
  feed.seeAll();
}

/** @param {{address: string, order: string}} message */
export function toMessage({ address, order }) {
  go({ view: "chat", channel: address });
  seek({ order, select: true });
}

/** Keeps the feed on the conversation that the page is at. @param {boolean} readable */
export function turnFeed(readable) {
  const [group, channel] = readable ? [state.group, state.channel] : ["", ""];
  if (feed.group === group && feed.channel === channel) return;
  if (feed.loaded && !feed.glimpsed) keep(spotKey(), (!feed.following && anchor) || undefined);
  feed.close();
  feed = new Feed(group, channel);
  missed = 0;
  if (readable) seek(recall(spotKey()) ?? { order: firstUnread });
}

export function beforeDrawing() {
  const element = list();
  if (!element || !feed.loaded || sought) return;
  if (element.scrollTop < placed && below(element) > touching) feed.following = chasing = false;
  else if (below(element) <= touching && !feed.view.more_after) feed.following = true;
  const first = rows(element).find((row) => row.inSight);
  anchor = first ? { order: first.entry.order, offset: first.offset } : null;
}

export function afterDrawing() {
  const element = list();
  chasing &&= isAttentive();
  if (element && feed.glimpsed) element.scrollTop = element.scrollHeight;
  else if (element && feed.loaded && !(sought && feed.moving)) {
    place(element);
    if (!feed.moving) look(element);
  }
  if (watchEnd(element && feed.following ? missed : null)) redraw();
}

/** @param {HTMLElement} element */
function place(element) {
  if (sought?.order === firstUnread) [sought, feed.following] = feed.view.at === end ? [null, true] : [{ order: feed.view.at }, false];
  const spot = sought ?? anchor;
  const target = spot && rows(element).find((row) => row.entry.order >= spot.order);
  if (feed.following || (sought && !target)) element.scrollTop = element.scrollHeight;
  else if (target && Math.abs(target.offset - (spot.offset ?? headroom)) >= 1) element.scrollTop = Math.max(0, element.scrollTop + target.offset - (spot.offset ?? headroom));
  if (sought?.select || (sought && element.contains(document.activeElement))) target?.row.focus({ preventScroll: true });
  if (sought) redraw();
  [sought, placed] = [null, element.scrollTop];
}

/** Marks what is on the screen, and moves the window along. @param {HTMLElement} element */
function look(element) {
  const shown = rows(element).filter((row) => row.inSight).map((row) => row.entry);
  const { unseen, view, following, shownUpTo } = feed;
  const above = unseen.filter(({ order }) => order < shown[0]?.order);
  // The list stops following where something would go by that the reader has not had a chance to see.
  const overrun = above.some(({ order }) => order > shownUpTo) || (view.unread_earlier > 0 && feed.entries[0]?.order > shownUpTo);
  if (following && overrun && !chasing) return toFirstUnread();
  if (isAttentive() && state.connection === "open") feed.see(unseen.filter((entry) => shown.includes(entry)));
  if (isAttentive() || !unseen.length) feed.shownUpTo = [shownUpTo, shown.at(-1)?.order ?? ""].sort()[1];
  const stillMissed = view.unread_earlier + feed.unseen.filter((entry) => above.includes(entry)).length;
  if (stillMissed !== missed) (missed = stillMissed), redraw();

  const middle = following ? end : shown[shown.length >> 1]?.order;
  const nearAnEdge = (view.more_before && element.scrollTop < near) || (view.more_after && below(element) < near);
  if (middle !== undefined && middle !== view.at && (following || view.at === end || nearAnEdge)) feed.moveTo(middle);
  clearTimeout(saving);
  saving = setTimeout(saveSpot, settleMs);
}

function saveSpot() {
  const spot = (!feed.following && anchor) || undefined;
  if (feed.loaded && !sought && JSON.stringify(spot) !== JSON.stringify(recall(spotKey()))) keep(spotKey(), spot);
}

addEventListener("pagehide", () => (beforeDrawing(), saveSpot())); // a reload may come before the list has settled

/** @returns {Entry | undefined} */
export const latestMessage = () => (state.view === "chat" && !feed.view.more_after ? feed.entries.findLast((entry) => !entry.summary) : undefined);
