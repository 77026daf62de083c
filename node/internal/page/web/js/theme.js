// Light or dark: as the system is, unless the reader has chosen.

import { redraw } from "./state.js";
import { keep, recall } from "./storage.js";

const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function themeDrawn() {
  document.documentElement.style.colorScheme = recall("theme") ?? "";
}

export function switchTheme() {
  const next = (recall("theme") ?? system()) === "dark" ? "light" : "dark";
  keep("theme", next === system() ? undefined : next);
  redraw();
}
