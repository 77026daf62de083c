// A window of up to two hundred messages that slides over one conversation. The node keeps it up to date.

/** @import {Conversation, Entry, Timeline, View} from "./types.js" */
import { actIn, subscribe } from "./api.js";
import { isAttentive, redraw } from "./state.js";
import { explain } from "./toasts.js";

/** These sort before every order, and stand for the first unread message and the end. */
export const [start, firstUnread, end] = ["!", "unread", ""];

const markMs = 300;

/** @param {{expires_ms?: number}} entry */
export const hasExpired = ({ expires_ms }) => !!expires_ms && expires_ms <= Date.now();

export class Feed {
  /** @type {{group: string, channel: string, timeline: Timeline} | null} what the next feed of that conversation shows until the node answers */
  static glimpse = null;

  /** Whether the window is such a glimpse. */
  glimpsed = false;
  /** @type {Conversation | null} */
  conversation = null;
  /** @type {Omit<View, "ids" | "changed" | "unread">} */
  view = { at: end, cursor: 0, more_before: false, more_after: false, unread_earlier: 0 };
  /** The cursor up to which someone else has what this node wrote. */
  delivered = 0;
  loaded = false;
  /** Whether the window that was last asked for has yet to come. */
  moving = false;
  error = "";
  /** Whether the window keeps to the end of the conversation. */
  following = false;
  /** The order of the latest message that has been on the screen. */
  shownUpTo = "";
  /** @type {Set<string>} those to mark as new. They stay so after they are read, until the reader moves on. */
  fresh = new Set();
  /** @type {Set<string>} those that begin a run, which must not change as the window slides */
  heads = new Set();

  /** @type {Map<string, Entry>} in the common order */
  #entries = new Map();
  /** @type {Set<string>} */
  #unread = new Set();
  /** @type {Map<string, Entry>} each author's latest unread message that has been on the screen */
  #seen = new Map();
  #marking = 0;
  #at = end;
  #task = new AbortController();

  /** @param {string} group @param {string} channel */
  constructor(group, channel) {
    this.group = group;
    this.channel = channel;
    if (Feed.glimpse?.group === group && Feed.glimpse.channel === channel) this.#take(Feed.glimpse.timeline), (this.glimpsed = true);
    if (group) Feed.glimpse = null;
  }

  get entries() {
    return [...this.#entries.values()].filter((entry) => !hasExpired(entry));
  }

  /** @param {string} id */
  find(id) {
    return this.#entries.get(id);
  }

  /** @param {string} at the order that is to be in the window's middle */
  moveTo(at) {
    this.#task.abort();
    const { signal } = (this.#task = new AbortController());
    [this.#at, this.moving] = [at, true];
    const refused = (/** @type {unknown} */ error) => {
      this.error = explain(error);
      redraw();
    };
    subscribe("timeline", () => ({ group: this.group, channel: this.channel, at: this.#at }), { signal, take: (news) => this.#take(news), refused });
  }

  close() {
    this.#task.abort();
  }

  /** @param {Timeline} news */
  #take({ view, ...facts }) {
    Object.assign(this, facts, { error: "" });
    if (view) {
      const { ids, changed, unread, ...rest } = view;
      for (const entry of changed) this.#entries.set(entry.id, entry);
      this.#entries = new Map(ids.map((id) => [id, /** @type {Entry} */ (this.#entries.get(id))]));
      Object.assign(this, { view: rest, loaded: true, moving: false, glimpsed: false });
      [this.#at, this.#unread] = [view.at, new Set(unread)];
      for (const marks of [this.fresh, this.heads]) for (const id of marks) if (!this.#entries.has(id)) marks.delete(id);
      const inPlainSight = this.following && isAttentive();
      for (const entry of this.unseen) if (!inPlainSight || entry.order < this.shownUpTo) this.fresh.add(entry.id);
    }
    redraw();
  }

  /** The unread messages in the window that have not been on the screen. */
  get unseen() {
    return this.entries.filter(({ id, author, order }) => this.#unread.has(id) && order > (this.#seen.get(author)?.order ?? ""));
  }

  /** Marks messages as read, and with them the earlier ones of their authors. @param {Entry[]} entries */
  see(entries) {
    for (const entry of entries) this.#seen.set(entry.author, entry);
    if (entries.length === 0 || this.#marking) return;
    this.#marking = setTimeout(() => {
      this.#marking = 0;
      const cursors = [...this.#seen.values()].map((entry) => entry.cursor);
      if (cursors.length) actIn(this.group)("seen", { cursors }).catch(() => this.#seen.clear()); // the next drawing tries again
    }, markMs);
  }

  /** Marks as read all that the node had when it last told of the window. */
  seeAll() {
    this.fresh.clear();
    this.see(this.unseen);
    this.view.unread_earlier = 0;
    if (this.loaded) actIn(this.group)("seen", { channel: this.channel, up_to: this.view.cursor }).catch(() => {}); // they stay unread
    redraw();
  }
}
