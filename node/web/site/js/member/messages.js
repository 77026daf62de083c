// What passes between the tabs and the worker.

/**
 * @typedef {object} Request begins a call or cancels one. With no ID, its tab has gone.
 * @property {string} tab
 * @property {number} [id]
 * @property {string} [op]
 * @property {object} [args]
 * @property {string | Blob} [input]
 * @property {boolean} [cancel]
 *
 * @typedef {object} Report is a line or the end of a tab's call, or else news of the worker
 * @property {string} [tab]
 * @property {number} [id]
 * @property {string} [json]
 * @property {boolean} [end]
 * @property {string} [error]
 * @property {number} [epoch] it serves, and is later than any with a lower one; 0 while it starts
 * @property {boolean} [ended]
 * @property {string} [failure]
 */

export {};
