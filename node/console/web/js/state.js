// All that the page knows. Whoever changes it calls redraw.

/** @import {Call, Channel, Entry, Mesh, Session, Status} from "./types.js" */

/** What is forgotten when the page turns to another group. */
export const groupState = () => ({
  /** @type {Mesh} */
  mesh: { members: [], people: [], peers: [], links: [], invites: [], labels: {} },
  /** @type {Channel[]} */
  channels: [],
  indexed: false,
  /** @type {Map<string, number>} how many messages each channel had when it was last read */
  seen: new Map(),
  /** @type {Call[]} */
  calls: [],
  /** @type {Map<string, Session>} oldest first */
  sessions: new Map(),
  /** @type {Entry | null} */
  traced: null,
  inspected: "",
});

export const state = {
  /** @type {"connecting" | "open" | "lost" | "refused"} */
  connection: "connecting",
  /** @type {Status | null} */
  status: null,
  view: "chat",
  group: "",
  channel: "general",
  ...groupState(),
};

let draw = () => {};
let scheduled = false;

/** @param {() => void} drawing */
export function drawWith(drawing) {
  draw = drawing;
}

export function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
  });
}

/** @typedef {{view?: string, group?: string, channel?: string}} Place */

/** @param {Place} place */
export const linkTo = (place) => `#${new URLSearchParams({ view: state.view, group: state.group, channel: state.channel, ...place })}`;

/** @param {Place} place */
export function go(place) {
  location.hash = linkTo(place);
}

export const currentGroup = () => state.status?.groups.find((group) => group.id === state.group);
export const currentChannel = () => state.channels.find((channel) => channel.name === state.channel);
export const isAdmin = () => ["founder", "admin"].includes(currentGroup()?.role ?? "");
export const ownID = () => state.status?.id ?? "";

/** In an open group each member is a person with one device. @param {string} id */
export const personOf = (id) => state.mesh.people.find((person) => person.id === id || person.devices?.some((device) => device.id === id));

/** Why this node is shown no messages, sessions or calls, if it is not. */
export function whyBlind() {
  const role = currentGroup()?.role;
  if (role === "bridge") return "This node is a bridge. It carries the group's messages, and can neither read nor write them.";
  return role === "waiting" ? `This node ${personOf(ownID())?.waits ?? "waits for a welcome"}.` : "";
}

/** @param {string} id */
export const peerOf = (id) => state.mesh.peers.find((peer) => peer.id === id);

/**
 * Members choose their own names, so the node labels one that is not this member's alone with the end of its ID.
 * @param {string} id
 * @param {string} [former] the name of someone who may have gone
 */
export function nameOf(id, former = "") {
  return (state.mesh.labels[id] ?? state.mesh.members.find((member) => member.id === id)?.name ?? former) || `…${id.slice(-6)}`;
}
