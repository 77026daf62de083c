// Keeps the keyboard's place when what had the focus goes, and keeps a second click off whatever has moved under it.

import { find } from "./dom.js";

const controls = "button:not([tabindex='-1']), a[href], [tabindex='0']";

/** @type {Element[]} what last had the focus outside a dialog, and all around it */
let trail = [];
let wanted = "";

addEventListener("focusin", (event) => {
  const path = event.composedPath().filter((stop) => stop instanceof Element);
  if (!path.some((element) => element.matches("dialog"))) trail = path;
});

/** Gives the focus to an element, as soon as there is one. @param {string} selector */
export function focusOn(selector) {
  wanted = selector;
}

/** @param {Element | null} before what had the focus before the drawing */
export function focusDrawn(before) {
  if (find("dialog[open]")) return;
  const target = wanted && find(wanted);
  wanted = "";
  if (target) return target.focus();
  const now = document.activeElement;
  if (before === document.body || (now !== document.body && !now?.closest("dialog"))) return;
  for (const around of trail.filter((element) => element.isConnected)) {
    const candidates = around === trail[0] || around.hasAttribute("tabindex") ? [around] : around.querySelectorAll(controls);
    for (const candidate of candidates) {
      /** @type {HTMLElement} */ (candidate).focus({ preventScroll: true });
      if (document.activeElement === candidate) return;
    }
  }
}

/** @param {Event} event */
function swallow(event) {
  if (!(event.target instanceof Element && event.target.closest(".button, .option"))) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", (event) => event.detail > 1 && swallow(event), true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && swallow(event), true);
