// What the node stores, and on a bridge what that is for.

/** @import {Group, Status} from "./types.js" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { bytes, count } from "./format.js";
import { button, empty, facts, heading } from "./parts.js";
import { go } from "./route.js";
import { groupLabel, knowsPresence, state, whyBlind } from "./state.js";
import { attempt } from "./toasts.js";

const compact = () =>
  attempt(async () => {
    const [done] = await call("compact", {});
    if (!done.payloads_removed && !done.blobs_removed) return "Nothing has expired";
    return `Freed ${bytes(done.bytes_freed)}: ${count(done.payloads_removed, "message")} and ${count(done.blobs_removed, "file")}`;
  });

/** @param {Status} status */
export function diskView({ storage, kept_files: kept }) {
  const parts = Object.entries({ History: storage.events_bytes, Expiring: storage.expiring_bytes, Files: storage.blobs_bytes });
  return h("section.storage", {},
    h("h2", {}, "Storage"),
    h("div.card.padded", {},
      h("div.row", {}, h("p.grow", {}, h("strong.figure", {}, bytes(storage.total_bytes)), h("span.muted", {}, ` used · ${bytes(storage.free_bytes)} free`)), button("Compact", compact)),
      h("div.bar", {}, parts.map(([part, size]) => size > 0 && h("i", { key: part, class: part.toLowerCase(), style: { "flex-grow": String(size) } }))),
      h("ul.shares", {}, parts.map(([part, size]) => h("li", {}, h("i", { class: part.toLowerCase() }), `${part} `, h("span.muted", {}, bytes(size))))),
      kept && h("p.muted", {}, `Keeps ${count(kept.files, "file")} for others, in ${bytes(kept.bytes)} of ${bytes(kept.limit)}. ${kept.missing} to come, and no room for ${kept.left_out}.`)));
}

/** Stands in for the messages, sessions and calls that this node cannot read. @param {Group} group @param {Status} status */
export function blindView(group, status) {
  if (group.role !== "bridge") return [heading("Waiting", h("bdi", {}, groupLabel(group))), h("div.content", { key: "waiting" }, empty("lock", "Nothing to read yet", whyBlind()))];
  const online = state.mesh.peers.filter((peer) => peer.path !== "offline").length;
  return [
    heading("Bridge", h("bdi", {}, groupLabel(group))),
    h("div.content", { key: "bridge" },
      empty("lock", "No messages to show", whyBlind(), button("Show the mesh", () => go({ view: "map" }))),
      h("section.carried", {}, h("h2", {}, "What it carries"), h("div.card.padded", {}, facts([
        ["History", `${count(group.events, "event")}, with every message as ciphertext`],
        ["For", `${count(state.mesh.peers.length, "device")}${knowsPresence() ? `, ${online} online` : ""}`],
        ["Files", status.kept_files ? "Fetched unasked, as ciphertext" : "Passed on, but not kept. To hold them while their senders are away, run it with --keep-files."],
        ["It can see", "Who the members are, who is in each private conversation, and when and how much each of them writes"],
      ]))),
      diskView(status)),
  ];
}
