// The node itself: warnings, storage, identity and checks.

/** @import {Check, Group, Storage} from "./types.js" */
import { call } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, number, sentence, short } from "./format.js";
import { icon } from "./icons.js";
import { button, copyable, facts, heading } from "./parts.js";
import { state } from "./state.js";
import { attempt } from "./toasts.js";

/** @type {Check[]} */
let checks = [];

const runChecks = () => attempt(async () => void (checks = await call("doctor", {})));

const compact = () =>
  attempt(async () => {
    const [done] = await call("compact", {});
    if (!done.payloads_removed && !done.blobs_removed) return "Nothing has expired";
    return `Freed ${bytes(done.bytes_freed)}: ${count(done.payloads_removed, "message")} and ${count(done.blobs_removed, "file")}`;
  });

/** @param {Storage} storage */
function storageView(storage) {
  const parts = Object.entries({ History: storage.events_bytes, Expiring: storage.expiring_bytes, Files: storage.blobs_bytes });
  return h("div.card.padded", {},
    h("div.row", {}, h("p.grow", {}, h("strong.figure", {}, bytes(storage.total_bytes)), h("span.muted", {}, ` used · ${bytes(storage.free_bytes)} free`)), button("Compact", compact)),
    h("div.bar", {}, parts.map(([part, size]) => size > 0 && h("i", { key: part, class: part.toLowerCase(), style: { "flex-grow": String(size) } }))),
    h("ul.shares", {}, parts.map(([part, size]) => h("li", {}, h("i", { class: part.toLowerCase() }), `${part} `, h("span.muted", {}, bytes(size))))));
}

/** @param {Group} group */
const groupRow = (group) =>
  h("li.row", { key: group.id },
    h("div.grow", {},
      h("bdi.name", {}, group.name),
      h("div.muted", {}, [
        group.encrypted && "encrypted", group.role || "not a member", count(group.members, "member"), count(group.events, "event"),
        group.unopened && `${number(group.unopened)} unopened`, group.behind && `${number(group.behind)} to catch up`, group.waiting && `${number(group.waiting)} waiting`, group.forks && count(group.forks, "fork"),
      ].filter(Boolean).join(" · "))),
    h("code", { title: "The digest is equal on two nodes exactly when they count the same events" }, short(group.digest)));

/** @param {Check} check */
const checkRow = ({ name, ok, detail, remedy }) =>
  h("li.row.check", { class: ok ? "good" : "bad" },
    icon(ok ? "check" : "warning"),
    h("div.grow", {}, h("div", {}, h("strong", {}, `${sentence(name)}${ok ? "" : " failed"}: `), detail), remedy && h("div.muted", {}, sentence(remedy))));

export function nodeView() {
  if (!state.status) return [];
  const { id, name, addrs, privacy_relay, groups, storage, warnings } = state.status;
  return [
    heading("This node", h("bdi", {}, name), button("Run checks", runChecks)),
    h("div.content", { key: "node" },
      warnings.map((warning) => h("p.notice", {}, icon("warning"), h("span", {}, sentence(warning)))),
      warnings.length === 0 && h("p.notice.good", {}, icon("check"), "No warnings."),
      checks.length > 0 && h("ul.card.rows", {}, checks.map(checkRow)),
      h("section.storage", {}, h("h2", {}, "Storage"), storageView(storage)),
      groups.length > 0 && h("section.groups", {}, h("h2", {}, "Groups"), h("ul.card.rows", {}, groups.map(groupRow))),
      h("section", {}, h("h2", {}, "Identity"), h("div.card.padded", {}, facts([
        ["ID", copyable(id)],
        privacy_relay ? ["Privacy relay", copyable(privacy_relay)] : ["Addresses", addrs?.length ? addrs.map(copyable) : "None: this node only dials out."],
      ])))),
  ];
}
