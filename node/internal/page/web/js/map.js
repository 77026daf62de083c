// The drawing of the mesh.

/** @import {Point} from "./layout.js" */
/** @import {Stop} from "./path.js" */
import { find, h } from "./dom.js";
import { shapes } from "./icons.js";
import { arrange, fit } from "./layout.js";
import { hueOf, initial } from "./parts.js";
import { knowsPresence, nameOf, ownID, peerOf, redraw, state } from "./state.js";

const maxOnline = 48;
const margin = { side: 52, top: 62, bottom: 58 };
const shelf = { height: 72, spacing: 88 };
/** How many letters a label has room for. */
const letters = { online: 15, shelved: 9 };

let size = { width: 0, height: 0 };
let arranged = { graph: "", points: /** @type {Point[]} */ ([]) };

export function mapDrawn() {
  const { clientWidth: width = 0, clientHeight: height = 0 } = find(".canvas") ?? {};
  if (width === size.width && height === size.height) return;
  size = { width, height };
  redraw();
}

/** Members who are online form the graph, and the rest stand on a shelf below it. @param {string[]} wanted those who must be shown */
function place(wanted) {
  const peers = state.mesh.peers.toSorted((a, b) => a.via.length - b.via.length);
  const pick = (/** @type {string[]} */ ids, /** @type {number} */ room) => ids.filter((id, i) => i < room || wanted.includes(id));
  const online = [ownID(), ...pick(peers.filter((p) => p.path !== "offline").map((p) => p.id), maxOnline).sort()];
  const strangers = [...new Set(wanted)].filter((id) => id && id !== ownID() && !peerOf(id));
  const away = pick([...peers.filter((p) => p.path === "offline").map((p) => p.id), ...strangers], Math.floor(size.width / shelf.spacing - 0.1));
  const graph = JSON.stringify([online, state.mesh.links]);
  if (graph !== arranged.graph) arranged = { graph, points: arrange(online, state.mesh.links) };
  const fitted = fit(arranged.points, size.width - 2 * margin.side, size.height - margin.top - margin.bottom - (away.length ? shelf.height : 0));
  const places = new Map(online.map((id, i) => [id, { x: fitted[i].x + margin.side, y: fitted[i].y + margin.top }]));
  const spacing = Math.min(shelf.spacing, size.width / away.length);
  away.forEach((id, i) => places.set(id, { x: (i + 0.6) * spacing, y: size.height - margin.bottom }));
  return places;
}

/** A bridge carries this node's streams, or is this node, between neighbours that have no link. */
function relays() {
  const { links, peers } = state.mesh;
  const ids = new Set(peers.flatMap((peer) => peer.via));
  const near = new Set(peers.filter((peer) => peer.path === "direct").map((peer) => peer.id));
  if (links.filter(([a, b]) => near.has(a) && near.has(b)).length < (near.size * (near.size - 1)) / 2) ids.add(ownID());
  return ids;
}

/** @param {Point} a @param {Point} b @param {number} [bend] */
const line = (a, b, bend = 0) => `M${a.x} ${a.y}Q${(a.x + b.x) / 2 + (b.y - a.y) * bend} ${(a.y + b.y) / 2 - (b.x - a.x) * bend} ${b.x} ${b.y}`;

/** Bends a bridged link away from the links that carry it. @param {Point} a @param {Point} b @param {Point} [via] */
const bendAround = (a, b, via = a) => ((via.x - a.x) * (b.y - a.y) - (via.y - a.y) * (b.x - a.x) > 0 ? -0.3 : 0.3);

/** Where a label can go: its direction, and the anchor and baseline of its first line. */
const sides = [
  { dx: 0, dy: 1, anchor: "middle", y: 39, second: 13 },
  { dx: 0, dy: -1, anchor: "middle", y: -31, second: -14 },
  { dx: 1, dy: 0, anchor: "start", y: 6, second: 13 },
  { dx: -1, dy: 0, anchor: "end", y: 6, second: 13 },
];

/** Picks the first side that no link leaves by, and that has room. @param {Point} at @param {Point[]} neighbours */
function clearSide(at, neighbours) {
  const isClear = (/** @type {typeof sides[0]} */ { dx, dy }) =>
    Math.abs(at.x + dx * 110 - size.width / 2) < size.width / 2 &&
    neighbours.every(({ x, y }) => ((x - at.x) * dx + (y - at.y) * dy) / Math.hypot(x - at.x, y - at.y) < 0.75);
  return sides.find(isClear) ?? sides[0];
}

/** Keeps both ends, since a label's end tells namesakes apart. A wide letter takes the room of two. @param {string} text @param {number} room */
function clipped(text, room) {
  const all = [...text];
  const most = /[\u2e80-\u{10ffff}]|[A-Z]{3}|[mw]{3}/u.test(text) ? Math.round(room * 0.6) : room;
  return all.length > most ? `${all.slice(0, most >> 1).join("")}…${all.slice(-((most - 1) >> 1)).join("")}` : text;
}

/** @param {"bridge" | "lock"} shape @param {number} x */
const mark = (shape, x) =>
  h("g.mark", { key: shape, class: shape, transform: `translate(${x} -15)` }, h("circle", { r: "9" }), h("path", { d: shapes[shape], transform: "scale(.5) translate(-12 -12)" }));

/** @param {string} id @param {Point} at @param {{bridge: boolean, lit: boolean, scale: number, side: typeof sides[0]}} look */
function memberView(id, { x, y }, { bridge, lit, scale, side }) {
  const own = id === ownID();
  const peer = peerOf(id);
  const hidden = own ? !!state.status?.privacy_relay : !!peer?.private;
  const name = nameOf(id, state.traced?.author === id ? state.traced.author_name : "");
  const status = own ? "this node" : (peer?.path ?? "gone");
  const shelved = ["offline", "gone"].includes(status);
  const blind = state.mesh.members.some((member) => member.id === id && member.role === "bridge");
  const note = own ? status : blind && !shelved ? "cannot read" : shelved && knowsPresence() ? status : (peer?.device ?? (peer?.browser ? "browser" : ""));
  const inspect = () => {
    Object.assign(state, { inspected: state.inspected === id ? "" : id, traced: null });
    redraw();
  };
  return h("g.member", {
      key: id, class: [own ? "own" : status, lit && "lit"].filter(Boolean).join(" "),
      style: { "--hue": hueOf(id), transform: `translate(${x}px, ${y}px) scale(${scale})` },
      tabindex: "0", role: "button", "aria-description": [name, peer?.device, knowsPresence() && status, blind ? "bridge that cannot read" : bridge && "relays", hidden && "private", peer?.browser && "browser"].filter(Boolean).join(", "),
      onclick: inspect,
      onkeydown: (/** @type {KeyboardEvent} */ event) => void (["Enter", " "].includes(event.key) && inspect()),
    },
    h("circle.halo", { r: "25" }),
    h("circle.disc", { r: "19" }),
    h("text.initial", { y: "5", "text-anchor": "middle", "aria-hidden": "true" }, initial(name)),
    h("text.label", { x: side.dx * 31, y: side.y, "text-anchor": side.anchor }, clipped(name, shelved ? letters.shelved : letters.online)),
    note && h("text.status", { x: side.dx * 31, y: side.y + side.second, "text-anchor": side.anchor }, clipped(note, letters.online)),
    (bridge || blind) && mark("bridge", 16),
    hidden && mark("lock", -16));
}

/** @param {Stop[]} stops the path to light @param {string} key changes with the path, to play it again */
export function mapView(stops, key) {
  if (!size.width || state.mesh.members.length === 0) return h("div.canvas");
  const lit = stops.map((stop) => stop.id);
  const places = place([...lit, state.inspected]);
  const at = (/** @type {string} */ id) => places.get(id) ?? { x: 0, y: 0 };
  const links = state.mesh.links.filter((link) => link.every((id) => places.has(id)));
  const neighbours = (/** @type {string} */ id) => links.filter((link) => link.includes(id)).map(([a, b]) => at(a === id ? b : a));
  const bridged = state.mesh.peers.filter((peer) => peer.path === "bridged" && places.has(peer.id));
  const scale = Math.max(0.55, Math.min(1, Math.sqrt((size.width * size.height) / places.size) / 130));
  const bridging = relays();
  const unshown = state.mesh.members.filter((member) => !places.has(member.id)).length;
  return h("div.canvas", {},
    h("svg", { role: "group", "aria-label": "Map of the mesh", class: (state.traced || state.inspected) && "focused" },
      bridged.map(({ id, via }) => h("path.link.bridged", { key: id, d: line(at(ownID()), at(id), bendAround(at(ownID()), at(id), places.get(via[0]))) })),
      links.map(([a, b]) => h("path.link.direct", { key: a + b, d: line(at(a), at(b)) })),
      stops.slice(1).map((stop, i) =>
        h("path.trail", { key: key + i, class: !stop.known && "unknown", d: line(at(lit[i]), at(stop.id), stop.known ? 0 : -0.2), pathLength: stop.known && "1", style: { "--step": String(i) } })),
      [...places].map(([id, point]) => memberView(id, point, { bridge: bridging.has(id), lit: lit.includes(id), scale, side: clearSide(point, neighbours(id)) }))),
    unshown > 0 && h("p.unshown", {}, `and ${unshown} more`));
}
