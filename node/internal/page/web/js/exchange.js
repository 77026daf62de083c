// Many calls at once over one line of messages, for either Backend.

import { Lost } from "./api.js";

/**
 * @typedef {{id: number, op?: string, args?: object, input?: string | Blob, cancel?: boolean}} Request
 * @typedef {{id?: number, line?: any, end?: boolean, error?: string}} Answer
 */

export function exchange() {
  /** @type {((request: Request) => void) | null} */
  let send = null;
  /** @type {Map<number, (answer: Answer | Error) => void>} */
  const calls = new Map();
  let lastID = 0;

  /** @param {string} op @param {object} args @param {{input?: string | Blob, signal?: AbortSignal}} options @returns {AsyncGenerator<any>} */
  async function* stream(op, args, { input, signal }) {
    signal?.throwIfAborted();
    const [own, id] = [send, ++lastID];
    if (!own) throw new Lost();
    /** @type {(Answer | Error)[]} */
    const queue = [];
    let [wake, ended] = [() => {}, false];
    const take = (/** @type {Answer | Error} */ answer) => (queue.push(answer), wake());
    const abort = () => take(signal?.reason);
    calls.set(id, take);
    signal?.addEventListener("abort", abort);
    own({ id, op, args, input });
    try {
      while (!ended) {
        const answer = queue.shift();
        if (!answer) await new Promise((resolve) => (wake = () => resolve(0)));
        else if (answer instanceof Error) throw answer;
        else if (!(ended = !!answer.end)) yield answer.line;
        else if (answer.error) throw new Error(answer.error);
      }
    } finally {
      calls.delete(id);
      signal?.removeEventListener("abort", abort);
      if (!ended && own === send) own({ id, cancel: true });
    }
  }

  return {
    stream,
    hear: (/** @type {Answer} */ answer) => calls.get(answer.id ?? 0)?.(answer),
    /** Gives up the calls on the last line. @param {((request: Request) => void) | null} next */
    connect(next) {
      send = next;
      for (const take of calls.values()) take(new Lost());
    },
  };
}
