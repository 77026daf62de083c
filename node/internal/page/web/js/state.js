// All that the page knows. Whoever changes it calls redraw.

/** @import {Link} from "./api.js" */
/** @import {Call, Conversation, Entry, Group, Mesh, Session, Status} from "./types.js" */

/** What is forgotten when the page turns to another group. */
export const groupState = () => ({
  /** Whether the status is from after the turn, and so would list a group that is new. */
  settled: false,
  /** @type {Mesh} */
  mesh: { members: [], people: [], peers: [], links: [], invites: [], labels: {} },
  /** @type {Conversation[]} */
  conversations: [],
  cursor: 0,
  /** @type {Call[]} */
  calls: [],
  /** @type {Map<string, Session>} oldest first */
  sessions: new Map(),
  /** @type {Entry | null} */
  traced: null,
  inspected: "",
});

export const state = {
  /** @type {Link["connection"]} */
  connection: "connecting",
  reason: "",
  browser: "",
  /** The page's own URL, if the node runs in this browser. */
  page: "",
  /** Whether a reload would bring a newer page. */
  outdated: false,
  /** @type {Status | null} */
  status: null,
  /** @type {Record<string, number>} by group */
  unread: {},
  view: "chat",
  group: "",
  /** The address of a conversation. */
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

export const currentGroup = () => state.status?.groups.find((group) => group.id === state.group);
export const isAdmin = () => ["founder", "admin"].includes(currentGroup()?.role ?? "");
export const ownID = () => state.status?.id ?? "";

/** Whether the user can be taken to see what is on the screen. */
export const isAttentive = () => !document.hidden && document.hasFocus();

/** Whether what the page has of who is online still holds. A node that is out of a group hears of nobody. */
export const knowsPresence = () => state.connection === "open" && !!currentGroup()?.role;

/** A group's name, with the start of its ID if another has one like it. @param {Group | undefined} group */
export function groupLabel(group) {
  if (!group) return "";
  const alike = state.status?.groups.some(({ id, name }) => id !== group.id && name.trim().localeCompare(group.name.trim(), "en", { sensitivity: "base" }) === 0);
  return alike ? `${group.name} (${group.id.slice(0, 6)})` : group.name;
}

/** In an open group each member is a person with one device. @param {string} id */
export const personOf = (id) => state.mesh.people.find((person) => person.id === id || person.devices?.some((device) => device.id === id));

/** Whether a device is this node, or another of its person's. @param {string} id */
export const isOwn = (id) => id === ownID() || (!!personOf(id) && personOf(id) === personOf(ownID()));

export const readers = () => state.mesh.people.filter((person) => !["bridge", "waiting"].includes(person.role));
export const bridges = () => state.mesh.people.filter((person) => person.role === "bridge");

/** Why this node is shown no messages, sessions or calls, if it is not. */
export function whyBlind() {
  const role = currentGroup()?.role;
  if (role === "bridge") return "This node is a bridge. It stores and passes on the group's messages, but has no key to read or write them.";
  return role === "waiting" ? `This node ${personOf(ownID())?.waits ?? "waits for a welcome"}.` : "";
}

/** @param {string} id */
export const peerOf = (id) => state.mesh.peers.find((peer) => peer.id === id);

/** In a sentence, these would reorder the words and names that follow. */
const directions = /[\u202a-\u202e\u2066-\u2069]/g;

/**
 * Members choose their own names, so the node labels one that is not this member's alone with the end of its ID.
 * @param {string} id
 * @param {string} [former] the name of someone who may have gone
 */
export function nameOf(id, former = "") {
  const known = state.mesh.labels[id] ?? state.mesh.members.find((member) => member.id === id)?.name;
  const name = (known ?? (former || (id === ownID() && state.status?.name))) || "";
  return name.replace(directions, "") || `…${id.slice(-6)}`;
}
