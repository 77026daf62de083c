// Messages on their way to the node. They are stored first, so a reload or a restart neither loses nor doubles one.

/** @import {Excerpt} from "./types.js" */
import { Lost, stream } from "./api.js";
import { redraw, state } from "./state.js";
import { keep, ownKey, recall, recallAll } from "./storage.js";
import { explain, toast } from "./toasts.js";

const maxBytes = 64 << 10;
const maxWaiting = 200;

/**
 * @typedef {object} Letter
 * @property {string} key names it to the node, which sends it once however many tabs ask; keys sort in the order of writing
 * @property {string} group
 * @property {string} channel
 * @property {string} text
 * @property {Excerpt} [quote] the message that it answers
 * @property {number} after a cursor that it cannot be at or before
 * @property {boolean} [again] whether the node may have had it
 * @property {string} [error] why the node refused it
 * @property {{id: string, cursor: number}} [receipt]
 */

/** @type {Set<string>} those that this tab is sending */
const underWay = new Set();
/** @type {Set<string>} the groups in which the node has yet to accept one, which the next must not overtake */
const held = new Set();
/** @type {Letter[]} the last that the node has stored, which a timeline may not have yet */
let landed = [];

/** @param {Letter} letter */
const keyOf = ({ group, key }) => ownKey("letter", group, key);
/** @returns {Letter[]} */
const waiting = () => recallAll(ownKey("letter")).sort((a, b) => (a.key < b.key ? -1 : 1));

/** Leaves alone one that another tab has finished with. @param {Letter} letter @param {Partial<Letter>} changes */
function amend(letter, changes) {
  const stored = recall(keyOf(letter));
  if (stored) keep(keyOf(letter), { ...stored, ...changes });
}

/** @param {string} group @param {string} [channel] */
export const lettersIn = (group, channel) => [...landed, ...waiting()].filter((letter) => letter.group === group && letter.channel === (channel ?? letter.channel));

/** @param {string} text @param {Excerpt} [quote] */
export function post(text, quote) {
  const all = waiting();
  if (new Blob([text]).size > maxBytes) throw new Error("A message holds at most 64 KiB. Send this as a file.");
  if (all.length >= maxWaiting) throw new Error(`${maxWaiting} messages are still unsent. Wait for those, or discard some.`);
  const { group, channel } = state;
  const turn = Math.max(Date.now(), parseInt(all.at(-1)?.key ?? "0") + 1);
  const after = Math.max(state.cursor, ...lettersIn(group).map((letter) => letter.receipt?.cursor ?? 0));
  const letter = { key: `${turn}-${crypto.getRandomValues(new Uint32Array(2)).join("")}`, group, channel, text, quote, after };
  keep(keyOf(letter), letter);
  pump();
}

/** @param {Letter} letter */
export function discard(letter) {
  keep(keyOf(letter), undefined);
  redraw();
}

/** @param {Letter} letter */
export function retry(letter) {
  amend(letter, { error: undefined });
  pump();
  redraw();
}

/** Sends whatever is due. */
export function pump() {
  if (state.connection !== "open") return;
  for (const letter of waiting()) if (!letter.error && !underWay.has(letter.key) && !held.has(letter.group)) send(letter);
}

/** @param {Letter} letter */
async function send(letter) {
  const { key, group, channel, after, again } = letter;
  let accepted = false;
  underWay.add(key);
  held.add(group);
  amend(letter, { again: true });
  try {
    for await (const line of stream("post", { group, key, channel, after, again, reply_to: letter.quote?.id }, { input: letter.text })) {
      if (line.id) land(letter, line);
      else (accepted = true), held.delete(group), pump();
    }
  } catch (error) {
    if (!(error instanceof Lost)) {
      amend(letter, { error: explain(error) });
      if (state.group !== group || state.channel !== channel) toast(`A message was not sent. ${explain(error)}`, true);
    }
  }
  underWay.delete(key);
  if (!accepted) held.delete(group);
  pump();
  redraw();
}

/** @param {Letter} letter @param {{id: string, cursor: number}} receipt */
function land(letter, receipt) {
  landed = [...landed.slice(1 - maxWaiting), { ...letter, receipt }];
  keep(keyOf(letter), undefined);
  // The node must not take this one for a later one with the same text.
  for (const later of waiting()) {
    if (later.key > letter.key && later.group === letter.group && later.channel === letter.channel && later.text === letter.text) amend(later, { after: Math.max(later.after, receipt.cursor) });
  }
}
