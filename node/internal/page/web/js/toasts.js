// Brief notices of how an action went.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { redraw } from "./state.js";

/** @type {{text: string, failed: boolean}[]} */
let toasts = [];

/** @param {string} text @param {boolean} [failed] */
export function toast(text, failed = false) {
  const added = { text, failed };
  toasts = [...toasts.slice(-2), added];
  redraw();
  setTimeout(() => {
    toasts = toasts.filter((other) => other !== added);
    redraw();
  }, failed ? 9000 : 3500);
}

/** @param {unknown} error */
export const explain = (error) => sentence(error instanceof Error ? error.message : String(error));

/**
 * Shows what an action returns or throws, and reports whether it worked.
 * @param {() => Promise<string | void>} action
 */
export async function attempt(action) {
  try {
    const notice = await action();
    if (notice) toast(notice, false);
    return true;
  } catch (error) {
    toast(explain(error), true);
    return false;
  } finally {
    redraw();
  }
}

export const toastsView = () => h("div.toasts", { role: "status" }, toasts.map(({ text, failed }) => h("p.toast", { class: failed && "bad", key: text }, text)));
