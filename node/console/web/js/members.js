// The list of members, and what can be done with one.

/** @import {Member, Person} from "./types.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, sentence } from "./format.js";
import { leaveGroup } from "./groups.js";
import { invite, invitesView } from "./invite.js";
import { avatar, badge, button, empty, heading, name, reach } from "./parts.js";
import { currentGroup, isAdmin, nameOf, ownID, peerOf, personOf, state } from "./state.js";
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
    danger: !["member/promote", "member/approve"].includes(op),
    submit: async () => void (await act(op, id)),
  });

/** @param {Member} member */
export function memberActions({ id, role }) {
  const own = currentGroup()?.role;
  const person = personOf(id);
  const approve = isAdmin() && !!person?.waits &&
    button("Approve", () => confirm("member/approve", id, "Approve", "They can then read the whole history. Check that you know who this is."), "quiet");
  if (id === ownID() || (person && person === personOf(ownID()))) return h("div.actions", {}, approve, own && button("Leave", leaveGroup, "quiet"));
  return h("div.actions", {},
    peerOf(id)?.path !== "offline" && button("Ping", () => ping(id), "quiet"),
    approve,
    own === "founder" && role === "member" &&
      button("Promote", () => confirm("member/promote", id, "Promote", "An admin can invite, remove members and set policy."), "quiet"),
    own === "founder" && role === "admin" &&
      button("Demote", () => confirm("member/demote", id, "Demote", "Its invites close, and what it did as an admin that this node has not seen is void."), "quiet"),
    (own === "founder" || (own === "admin" && !["founder", "admin"].includes(role))) &&
      button("Remove", () => confirm("member/remove", id, "Remove", "It keeps what it already has, and gets nothing more. What it wrote that this node has seen stays."), "quiet risky"));
}

/** @param {Member} member */
export const memberSummary = ({ id, role }) => [
  avatar(id),
  h("div.grow", {},
    h("div.line", {}, name(id), role !== "member" && badge(role), (id === ownID() ? !!state.status?.privacy_relay : peerOf(id)?.private) && badge("private", "violet")),
    reach(id),
    deviceNote(id),
    !!personOf(id)?.waits && h("div.muted", {}, sentence(personOf(id)?.waits ?? ""))),
];

/** @param {string} id */
function deviceNote(id) {
  const devices = personOf(id)?.devices ?? [];
  return devices.length > 1 && h("div.muted", {}, devices.flatMap((device, i) => [i ? ", " : "On ", h("bdi", {}, device.name)]));
}

/** Shows a person by this node, or else by a device that is online. @param {Person} person */
function nearest(person) {
  const ids = person.devices?.map((device) => device.id) ?? [person.id];
  return { ...person, id: ids.find((id) => id === ownID()) ?? ids.find((id) => peerOf(id)?.path !== "offline") ?? person.id };
}

export function membersView() {
  const members = state.mesh.people.map(nearest);
  const online = members.filter(({ id }) => peerOf(id)?.path !== "offline").length;
  return [
    heading("Members", `${count(members.length, "member")}, ${online} online`, isAdmin() && button("Invite", invite, "primary")),
    h("div.content", { key: "members" },
      h("ul.card.rows.members", {}, members.map((member) => h("li.row", { key: member.id }, memberSummary(member), memberActions(member)))),
      invitesView(),
      members.length === 1 && empty("members", "Nobody else yet", "Choose Invite to make a ticket for another device."),
      !isAdmin() && h("p.muted", {}, "Only the founder and admins can invite or remove.")),
  ];
}
