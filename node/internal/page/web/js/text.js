// Members' text, with its web addresses as links. A link shows exactly where it leads.

/** @import {View} from "./dom.js" */
import { h } from "./dom.js";

const maxLinks = 100;
/** It stops at whatever is invisible, and so could make an address look like another. */
const address = /\bhttps?:\/\/[^\s<>"“”«»，。\p{C}]{1,2000}/giu;

/** Leaves to the sentence its punctuation, and a bracket that the address did not open. @param {string} found */
function trimmed(found) {
  const times = (/** @type {string} */ letter) => found.split(letter).length;
  /** @type {Record<string, number>} */
  const surplus = { ")": times(")") - times("("), "]": times("]") - times("[") };
  let end = found.length;
  while (".,;:!?'’*".includes(found[end - 1]) || surplus[found[end - 1]]-- > 0) end--;
  return found.slice(0, end);
}

/** @param {string} text @returns {(View | string)[]} */
export function withLinks(text) {
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(address)) {
    const link = trimmed(match[0]);
    // What comes before an @ only looks like the host.
    if (!URL.canParse(link) || new URL(link).username || new URL(link).password) continue;
    const { href } = new URL(link);
    pieces.push(text.slice(done, match.index), h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer", dir: "ltr" }, link));
    done = match.index + link.length;
    if (pieces.length === 2 * maxLinks) break;
  }
  return [...pieces, text.slice(done)];
}
