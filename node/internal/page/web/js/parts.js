// Small pieces that several views use.

/** @import {Child} from "./dom.js" */
/** @import {Icon} from "./icons.js" */
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { knowsPresence, nameOf, ownID, peerOf } from "./state.js";
import { attempt } from "./toasts.js";

/** A member's colour comes from its ID, which no namesake shares. @param {string} id */
export const hueOf = (id) => String([...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 3607, 0) % 360);

/** @param {string} name */
export const initial = (name) => ([...name][0] ?? "?").toUpperCase();

/** @param {string} id @param {string} [former] */
export const avatar = (id, former) => h("span.avatar", { key: id, class: id === ownID() && "own", style: { "--hue": hueOf(id) }, "aria-hidden": "true" }, initial(nameOf(id, former)));

/** Isolated, so that it cannot reorder the text around it. @param {string} id @param {string} [former] */
export const name = (id, former) => h("bdi.name", {}, nameOf(id, former));

/** @param {string} text @param {"" | "good" | "warn" | "bad" | "blue" | "violet"} [tone] */
export const badge = (text, tone = "") => h("span.badge", { class: tone }, text);

/** @param {string} label @param {() => unknown} onclick @param {string} [style] */
export const button = (label, onclick, style = "") => h("button.button", { type: "button", class: style, onclick, key: label }, label);

/** @param {Icon} shape @param {string} label @param {() => unknown} onclick */
export const iconButton = (shape, label, onclick) =>
  h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick, key: shape }, icon(shape));

/** @param {string} title @param {Child} note @param {...Child} actions */
export const heading = (title, note, ...actions) =>
  h("header.heading", {}, h("div", {}, h("h1", {}, h("bdi", {}, title)), h("p", {}, note)), ...actions);

/** @param {Icon} shape @param {string} title @param {string} text @param {...Child} next */
export const empty = (shape, title, text, ...next) =>
  h("div.empty", {}, h("span.emblem", {}, icon(shape)), h("h2", {}, title), h("p", {}, text), ...next);

/** @param {string} text */
export const copy = (text) =>
  attempt(async () => {
    if (!navigator.clipboard) throw new Error("This browser copies only from loopback or HTTPS. Select the text and copy it.");
    await navigator.clipboard.writeText(text);
    return "Copied";
  });

/** @param {string} text */
export const copyable = (text) => h("div.copyable", {}, h("code", {}, text), iconButton("copy", "Copy", () => copy(text)));

/** @param {[string, Child][]} rows */
export const facts = (rows) => h("dl.facts", {}, rows.flatMap(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));

/** How this node reaches a member. @param {string} id */
export function reach(id) {
  if (!knowsPresence()) return h("span.reach.offline", {}, id === ownID() ? "This node" : "Not known");
  const peer = peerOf(id);
  const path = id === ownID() ? "own" : (peer?.path ?? "offline");
  const text = { own: "This node", direct: "Direct", offline: "Offline", bridged: `Through ${peer?.via.map((via) => nameOf(via)).join(", ")}` }[path];
  return h("span.reach", { class: path }, text);
}
