// What outlives a reload, shared by the tabs of this browser. If the browser refuses to store it, it lasts as long as the page.

import { ownID, redraw } from "./state.js";

/** @type {Map<string, any>} */
const mirror = new Map();
/** @type {Set<string>} */
const unsaved = new Set();

/** @param {() => void} use @returns {boolean} whether the browser allowed it */
function tried(use) {
  try {
    use();
    return true;
  } catch {
    return false;
  }
}

/** @param {string} key @param {string | null} text */
const take = (key, text) => (text === null ? mirror.delete(key) : tried(() => mirror.set(key, JSON.parse(text))));

tried(() => Object.entries(localStorage).forEach(([key, text]) => take(key, text)));
addEventListener("storage", ({ key, newValue }) => {
  if (key !== null) take(key, newValue);
  redraw();
});

/** @param {string} key */
export const recall = (key) => mirror.get(key);

/** @param {string} prefix */
export const recallAll = (prefix) => [...mirror].filter(([key]) => key.startsWith(prefix)).map(([, value]) => value);

/** @param {string} key @param {unknown} value undefined deletes it @returns {boolean} whether it will outlive the page */
export function keep(key, value) {
  const gone = value === undefined;
  if (gone) mirror.delete(key);
  else mirror.set(key, value);
  const saved = tried(() => (gone ? localStorage.removeItem(key) : localStorage.setItem(key, JSON.stringify(value))));
  if (saved || gone) unsaved.delete(key);
  else unsaved.add(key);
  return saved;
}

/** Another node may come to have this port, and must not send this one's messages. @param {...string} parts */
export const ownKey = (...parts) => [ownID(), ...parts].join(" ");

/** @param {string} sort such as "draft" */
export const hasUnsaved = (sort) => [...unsaved].some((key) => key.startsWith(ownKey(sort)));

/** Deletes all that is kept of one group, or of everything but the theme. @param {string} [group] */
export function wipe(group = "") {
  for (const key of [...mirror.keys()]) if (key !== "theme" && key.includes(group)) keep(key, undefined);
}
