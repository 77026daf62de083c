// All that the page asks of a node goes through one Backend.

import { redraw, state } from "./state.js";

/**
 * @typedef {object} Backend
 * @property {(tell: (link: Link) => void) => void} start connects, keeps connecting, and tells of each change
 * @property {(op: string, args: object, options: {input?: string, signal?: AbortSignal}) => AsyncGenerator<any>} stream yields an operation's results as they come
 * @property {(args: object, file: File, progress: (share: number) => void, signal: AbortSignal) => Promise<void>} upload sends a file as a message
 *
 * @typedef {object} Link
 * @property {"connecting" | "open" | "silent" | "lost" | "refused"} connection silent is still connected, but has stopped answering
 * @property {string} [browser] this one's ID among those that are signed in
 * @property {string} [reason]
 *
 * @typedef {{input?: string, signal?: AbortSignal, progress?: (share: number) => void}} Options
 */

/** The node went away, so what was asked may or may not have been done. */
export class Lost extends Error {
  constructor(message = "The node did not answer. Is it still running?") {
    super(message);
  }
}

/** @type {Backend} */
let backend;
/** @type {(() => void)[]} */
const waiting = [];

/** @param {Backend} chosen */
export function use(chosen) {
  (backend = chosen).start((link) => {
    Object.assign(state, { reason: "" }, link);
    if (link.connection === "open") for (const resume of waiting.splice(0)) resume();
    redraw();
  });
}

/** @returns {Promise<void>} */
export const whenOpen = async () => (state.connection === "open" ? undefined : new Promise((resolve) => waiting.push(resolve)));

/** @type {Backend["stream"]} */
export const stream = (op, args, options) => backend.stream(op, args, options);

/** @type {Backend["upload"]} */
export const upload = (...all) => backend.upload(...all);

/**
 * Returns all of an operation's results.
 * @param {string} op @param {object} args @param {Options} [options]
 * @returns {Promise<any[]>}
 */
export async function call(op, args, options = {}) {
  const results = [];
  for await (const line of stream(op, args, options)) {
    if (!line.progress) results.push(line);
    else if (line.progress.total) options.progress?.(line.progress.done / line.progress.total);
  }
  return results;
}

/** @typedef {(op: string, args?: object, options?: Options) => Promise<any[]>} Act */

/** Returns what calls operations in one group, wherever the page goes meanwhile. @param {string} group @returns {Act} */
export const actIn = (group) => (op, args, options) => call(op, { ...args, group }, options);

/** Calls an operation in the group that is on the screen. @type {Act} */
export const act = (...all) => actIn(state.group)(...all);

const retryMs = 2000;

/**
 * Follows an operation that never ends, across failures, until the signal says to stop.
 * @param {string} op
 * @param {() => object} args
 * @param {{signal: AbortSignal, take: (news: any) => void, refused?: (error: unknown) => void}} listener
 */
export async function subscribe(op, args, { signal, take, refused }) {
  while ((await whenOpen(), !signal.aborted)) {
    try {
      for await (const news of stream(op, args(), { signal })) if (!signal.aborted) take(news);
    } catch (error) {
      if (error instanceof Lost || signal.aborted) continue;
      refused?.(error);
    }
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}
