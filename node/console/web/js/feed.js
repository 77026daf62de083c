// A window of a few hundred messages that slides over one channel's history.

/** @import {Entry, Page} from "./types.js" */
import { call } from "./api.js";
import { redraw } from "./state.js";
import { explain } from "./toasts.js";

const maxEntries = 240;
const retryMs = 2000;

export class Feed {
  /** @type {Entry[]} all that the channel has after one cursor and up to another */
  entries = [];
  after = 0;
  upTo = 0;
  loaded = false;
  busy = false;
  error = "";
  /** Whether the window keeps to the end of the channel. */
  following = true;

  /** @param {string} group @param {string} channel */
  constructor(group, channel) {
    this.group = group;
    this.channel = channel;
  }

  /** Moves to the end, and skips what lies between if that is more than a page. */
  latest() {
    this.#load({ after: this.upTo }, (page) => {
      if (page.after > this.upTo) Object.assign(this, { entries: [], after: page.after });
      this.#append(page);
    });
  }

  newer() {
    this.#load({ after: this.upTo, earliest: true }, (page) => this.#append(page));
  }

  older() {
    this.#load({ up_to: this.after }, (page) => {
      const known = new Set(this.entries.map((entry) => entry.id));
      this.entries.unshift(...merge([], page.entries).filter((entry) => !known.has(entry.id)));
      this.after = page.after;
      if (this.entries.splice(maxEntries).length) Object.assign(this, { upTo: this.entries[maxEntries - 1].cursor, following: false });
    });
  }

  /** @param {Page} page */
  #append(page) {
    this.entries = merge(this.entries, page.entries);
    this.upTo = page.up_to;
    this.after = this.entries.splice(0, this.entries.length - maxEntries).at(-1)?.cursor ?? this.after;
  }

  /** @param {object} range @param {(page: Page) => void} take */
  async #load(range, take) {
    if (this.busy) return;
    this.busy = true;
    try {
      take((await call("page", { group: this.group, channel: this.channel, ...range }))[0]);
      Object.assign(this, { loaded: true, error: "" });
    } catch (error) {
      this.error = explain(error);
      redraw();
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
    this.busy = false;
    redraw();
  }
}

/** Applies later entries, which may retract or restore earlier ones. @param {Entry[]} entries @param {Entry[]} later */
function merge(entries, later) {
  const byID = new Map(entries.map((entry) => [entry.id, entry]));
  for (const entry of later) {
    byID.delete(entry.id);
    if (!entry.retracted) byID.set(entry.id, entry);
  }
  return [...byID.values()];
}
