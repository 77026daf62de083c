// One message in a channel.

/** @import {Entry} from "./types.js" */
import { call } from "./api.js";
import { find, h } from "./dom.js";
import { bytes, count, duration, time } from "./format.js";
import { icon } from "./icons.js";
import { avatar, badge, name } from "./parts.js";
import { go, nameOf, redraw, state } from "./state.js";
import { attempt } from "./toasts.js";

const runMs = 5 * 60_000;

/** @type {Map<string, number>} how far each file on its way to this node has come */
const fetching = new Map();

/** @param {string} blob @param {string} fileName */
async function download(blob, fileName) {
  if (fetching.has(blob)) return;
  const progress = (/** @type {number} */ share) => {
    fetching.set(blob, share);
    redraw();
  };
  progress(0);
  await attempt(async () => {
    const [{ link }] = await call("download", { group: state.group, blob, name: fileName.slice(-255) }, { progress }).finally(() => fetching.delete(blob));
    Object.assign(document.createElement("a"), { href: link, download: "" }).click();
  });
}

/** @param {Entry} entry @param {boolean} [reveal] whether to turn to the map where it is not in sight */
export function trace(entry, reveal) {
  Object.assign(state, { traced: entry, inspected: "" });
  if (reveal && !find(".mesh")?.offsetWidth) go({ view: "map" });
  redraw();
}

/** @param {Entry} entry */
export const hasExpired = ({ expires_ms }) => !!expires_ms && expires_ms <= Date.now();

/** @param {Entry} entry */
function content(entry) {
  const { blob, text, data = "", size = 0 } = entry;
  if (hasExpired(entry)) return h("p.absent", {}, "This message has expired.");
  if (entry.compacted) return h("p.absent", {}, "The text has not reached this node.");
  if (blob) {
    return h("button.file", { type: "button", title: "Download", onclick: () => download(blob, text ?? "") },
      icon("file"),
      h("span.grow", {}, h("bdi", {}, text || "file"), fetching.has(blob) ? h("progress", { value: fetching.get(blob) || null }) : h("small", {}, bytes(size))),
      icon("down"));
  }
  if (text) return h("p.text", { dir: "auto" }, text);
  return h("p.absent", {}, data ? `${bytes(atob(data).length)} of binary data` : "An empty message");
}

/** @param {Entry} entry */
function route({ via, hops }) {
  if (via !== "gossip") return via === "sync" ? "by sync" : "sent here";
  if (hops.length === 0) return "direct";
  return `via ${hops.length === 1 ? nameOf(hops[0].relay) : count(hops.length, "relay")}`;
}

/** @param {Entry} entry @param {Entry | undefined} previous @param {boolean} tabStop */
export function messageView(entry, previous, tabStop) {
  const continues = previous?.author === entry.author && previous.author_label === entry.author_label && Math.abs(entry.time_ms - previous.time_ms) < runMs;
  const tags = [
    !["chat.message", "chat.file"].includes(entry.kind) && badge(entry.kind),
    !!entry.expires_ms && !hasExpired(entry) && entry.expires_ms - Date.now() < 86_400_000 && badge(`expires in ${duration(entry.expires_ms - Date.now())}`, "warn"),
  ];
  return h("article.message", {
      key: entry.id,
      class: continues && "continues",
      tabindex: tabStop ? "0" : "-1",
      "aria-current": state.traced?.id === entry.id && "true",
      onfocus: () => trace(entry),
      onclick: () => trace(entry),
      onkeydown: (/** @type {KeyboardEvent} */ event) => void (event.key === "Enter" && event.target === event.currentTarget && trace(entry, true)),
    },
    !continues && avatar(entry.author, entry.author_name),
    h("div.body", {},
      !continues && h("div.line", {}, entry.author_label ? h("bdi.name", {}, entry.author_label) : name(entry.author, entry.author_name), h("time", {}, time(entry.time_ms))),
      content(entry),
      tags),
    h("button.route", { type: "button", tabindex: "-1", title: "Show its path on the map", onclick: () => trace(entry, true) }, icon("map"), h("span", {}, route(entry))));
}
