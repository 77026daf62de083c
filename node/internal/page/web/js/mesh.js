// The panel that holds the map, and the details of what is lit on it.

/** @import {Entry} from "./types.js" */
import { textOf } from "./amend.js";
import { h } from "./dom.js";
import { hasExpired } from "./feed.js";
import { short } from "./format.js";
import { icon } from "./icons.js";
import { mapView } from "./map.js";
import { memberActions, memberSummary } from "./members.js";
import { isUndelivered } from "./message.js";
import { copyable, heading, iconButton, name } from "./parts.js";
import { pathOf } from "./path.js";
import { feed, latestMessage } from "./reading.js";
import { knowsPresence, ownID, peerOf, redraw, state } from "./state.js";

export function clearSelection() {
  Object.assign(state, { traced: null, inspected: "" });
  redraw();
}

/** @param {Entry} entry */
const traceView = (entry) => [
  h("header", {}, h("h2", {}, state.traced ? "Path of this message" : "Path of the latest message"), h("code", { title: entry.id }, short(entry.id)), state.traced && iconButton("close", "Clear", clearSelection)),
  h("p.quote", { dir: "auto" }, (!hasExpired(entry) && textOf(entry).slice(0, 200)) || "…"),
  h("ol.stops", {}, pathOf(entry).map((stop) =>
    h("li", { class: stop.forged ? "forged" : !stop.known && "unknown" }, name(stop.id, stop.id === entry.author ? entry.author_name : ""), " ", h("span", {}, stop.note)))),
  entry.via === "local" && h("p.muted", { key: "delivery" }, isUndelivered(entry) ? "No other node has confirmed having it." : "Another node has it on disk. That does not say that anyone has read it."),
];

/** The route that this node's streams take to a member. @param {string} id */
function routeTo(id) {
  const peer = peerOf(id);
  return (peer && peer.path !== "offline" ? [ownID(), ...peer.via, id] : [id]).map((stop) => ({ id: stop, note: "", known: true }));
}

const legend = () =>
  h("ul.legend", { "aria-label": "Legend" },
    h("li", {}, h("i.direct"), "direct"), h("li", {}, h("i.bridged"), "bridged"),
    h("li", {}, h("span.bridge", {}, icon("bridge")), "relays"), h("li", {}, h("span.lock", {}, icon("lock")), "private"));

export function meshView() {
  const { members, peers } = state.mesh;
  const member = members.find(({ id }) => id === state.inspected);
  const entry = member ? undefined : state.traced ? feed.find(state.traced.id) : latestMessage(); // the feed knows if it has been edited or deleted since
  const tally = ["direct", "bridged", "offline"].map((path) => [peers.filter((peer) => peer.path === path).length, path]).filter(([n]) => n);
  const hint = [h("p.muted.hint", {}, peers.length ? "Choose a member to see its route, or a message to see the path that it took." : "Members appear here as they join, with the links between them.")];
  return h("aside.mesh", { "aria-label": "Mesh" },
    heading("Mesh", !knowsPresence() ? "Who is online is not known" : tally.map((pair) => pair.join(" ")).join(" · ") || "No other members"),
    mapView(entry ? pathOf(entry) : member ? routeTo(member.id) : [], entry?.id ?? state.inspected),
    legend(),
    h("section.details", { tabindex: "0", "aria-label": "Details" },
      entry ? traceView(entry) : !member ? hint : [
        h("div.row", {}, memberSummary(member), iconButton("close", "Clear", clearSelection)),
        copyable(member.id),
        memberActions(member),
      ]));
}
