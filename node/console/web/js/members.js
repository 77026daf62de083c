// The list of members, and what can be done with one.

/** @import {Member} from "./types.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { leaveGroup } from "./groups.js";
import { invite, invitesView } from "./invite.js";
import { avatar, badge, button, empty, heading, name, reach } from "./parts.js";
import { currentGroup, isAdmin, nameOf, ownID, peerOf, state } from "./state.js";
import { attempt } from "./toasts.js";

/** @param {string} op @param {string} who */
const act = (op, who) => call(op, { group: state.group, who });

/** @param {string} id */
const ping = (id) => attempt(() => act("ping", id).then(([pong]) => `${nameOf(id)} answered in ${pong.rtt_ms.toFixed(1)} ms, ${pong.path}`));

/** @param {string} op @param {string} id @param {string} verb @param {string} effect */
const confirm = (op, id, verb, effect) =>
  ask({
    title: `${verb} ${nameOf(id)}?`,
    body: [h("p", {}, effect), h("code", {}, id)],
    action: verb,
    danger: op !== "member/promote",
    submit: async () => void (await act(op, id)),
  });

/** @param {Member} member */
export function memberActions({ id, role }) {
  const own = currentGroup()?.role;
  if (id === ownID()) return h("div.actions", {}, own && button("Leave", leaveGroup, "quiet"));
  return h("div.actions", {},
    peerOf(id)?.path !== "offline" && button("Ping", () => ping(id), "quiet"),
    own === "founder" && role === "member" &&
      button("Promote", () => confirm("member/promote", id, "Promote", "An admin can invite, remove members and set policy."), "quiet"),
    own === "founder" && role === "admin" &&
      button("Demote", () => confirm("member/demote", id, "Demote", "Its invites close, and what it did as an admin that this node has not seen is void."), "quiet"),
    (own === "founder" || (own === "admin" && role === "member")) &&
      button("Remove", () => confirm("member/remove", id, "Remove", "It keeps what it already has, and gets nothing more. What it wrote that this node has seen stays."), "quiet risky"));
}

/** @param {Member} member */
export const memberSummary = ({ id, role }) => [
  avatar(id),
  h("div.grow", {},
    h("div.line", {}, name(id), role !== "member" && badge(role), (id === ownID() ? !!state.status?.privacy_relay : peerOf(id)?.private) && badge("private", "violet")),
    reach(id)),
];

export function membersView() {
  const { members, peers } = state.mesh;
  const online = 1 + peers.filter((peer) => peer.path !== "offline").length;
  return [
    heading("Members", `${count(members.length, "member")}, ${online} online`, isAdmin() && button("Invite", invite, "primary")),
    h("div.content", { key: "members" },
      h("ul.card.rows.members", {}, members.map((member) => h("li.row", { key: member.id }, memberSummary(member), memberActions(member)))),
      invitesView(),
      members.length === 1 && empty("members", "Nobody else yet", "Choose Invite to make a ticket for another device."),
      !isAdmin() && h("p.muted", {}, "Only the founder and admins can invite or remove.")),
  ];
}
