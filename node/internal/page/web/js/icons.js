import { h } from "./dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** Strokes on a grid of 24. */
export const shapes = {
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  map: `${ring(12, 5.5, 2.5)}${ring(5, 18, 2.5)}${ring(19, 18, 2.5)}M10.7 7.8 6.3 15.7M13.3 7.8l4.4 7.9M7.5 18h9`,
  live: "M3 12h4l3-7 4 14 3-7h4",
  calls: "M4 15v-3a8 8 0 0 1 16 0v3M4 14h3v6H6a2 2 0 0 1-2-2zM20 14h-3v6h1a2 2 0 0 0 2-2z",
  members: `${ring(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0M16 4.8a3.5 3.5 0 0 1 0 6.4M18.5 15a6 6 0 0 1 3 5`,
  node: "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h1M7.5 16.5h1",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6 6 18",
  check: "m5 12.5 4.5 4.5L19 7.5",
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  up: "M12 19V5M6 11l6-6 6 6",
  reply: "M9 5 4 10l5 5M4 10h10a6 6 0 0 1 6 6v3",
  edit: "M4 20h4L19 9l-4-4L4 16zM13 7l4 4",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  clock: `${ring(12, 12, 8.5)}M12 7v5l3.5 2`,
  bell: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 20.5h4",
  muted: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 20.5h4M4 3l16 18",
  key: `${ring(8, 15, 4.5)}M11.3 11.8 20 3.5M16.5 7l3 3`,
  direct: `${ring(10, 8, 3.5)}M3.5 20a6.5 6 0 0 1 13 0M19.5 7v6M16.5 10h6`,
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  attach: "M17 8v8a5 5 0 0 1-10 0V6.5a3.3 3.3 0 0 1 6.6 0V15.5a1.6 1.6 0 0 1-3.2 0V8",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  bridge: "M4 8h16l-4-4M20 16H4l4 4",
  warning: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  settings: `M4 7h8M18 7h2M4 17h2M12 17h8${ring(15, 7, 2.5)}${ring(9, 17, 2.5)}`,
  theme: `${ring(12, 12, 8)}M12 4v16M12 9l4-3M12 14l7-5.5M12 19l8-6`,
};

/** @typedef {keyof typeof shapes} Icon */

/** @param {Icon} name */
export const icon = (name) => h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: shapes[name] }));
