// The way that a message came, as far as its hop records tell.

/** @import {Entry} from "./types.js" */
import { ownID } from "./state.js";

/**
 * @typedef {object} Stop
 * @property {string} id
 * @property {string} note
 * @property {boolean} known whether a record or the node itself vouches for the step to here
 * @property {boolean} [forged]
 */

/** @param {Entry} entry @returns {Stop[]} */
export function pathOf({ author, via, hops, time_ms }) {
  if (via === "local") return [{ id: author, note: "wrote and signed it here", known: true }];
  /** @type {Stop[]} */
  const stops = [{ id: author, note: "wrote and signed it", known: true }];
  for (const hop of hops) {
    if (hop.prev !== stops.at(-1)?.id) stops.push({ id: hop.prev, note: "left no record", known: false });
    const delay = hop.time_ms - time_ms;
    const when = delay >= 0 && delay < 60_000 ? ` · +${delay} ms` : "";
    stops.push({ id: hop.relay, note: hop.verified ? `relayed it · record verified${when}` : "is named in a record that it did not sign", known: hop.verified, forged: !hop.verified });
  }
  stops.push({ id: ownID(), note: via === "sync" ? "caught up by sync, which leaves no hop records" : "received it", known: via === "gossip" });
  return stops;
}
