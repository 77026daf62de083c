// The list of members, and what can be done with one.

/** @import {Child} from "./dom.js" */
/** @import {Member, Person} from "./types.js" */
import { act } from "./api.js";
import { writeTo } from "./channels.js";
import { ask, tick } from "./dialog.js";
import { h } from "./dom.js";
import { count, sentence } from "./format.js";
import { leaveGroup, renameGroup } from "./groups.js";
import { invite, invitesView } from "./invite.js";
import { avatar, badge, button, empty, heading, name, reach } from "./parts.js";
import { wordsField } from "./recovery.js";
import { currentGroup, groupLabel, isAdmin, isOwn, knowsPresence, nameOf, ownID, peerOf, personOf, readers, state, whyBlind } from "./state.js";
import { attempt } from "./toasts.js";

/** @param {string} who */
function ping(who) {
  const label = nameOf(who);
  attempt(() => act("ping", { who }).then(([pong]) => `${label} answered in ${pong.rtt_ms.toFixed(1)} ms, ${pong.path}`));
}

/** @param {string} op @param {string} who @param {string} verb @param {string} effect @param {Child} [more] fields, which become arguments */
const confirming = (op, who, verb, effect, more) =>
  button(verb, () => ask({
    title: `${verb}${op === "group/handover" ? " to" : ""} ${nameOf(who)}?`,
    body: [h("p", {}, "In ", h("bdi.name", {}, groupLabel(currentGroup())), `. ${effect}`), h("code", {}, who), more],
    action: verb,
    danger: !["Promote", "Approve"].includes(verb),
    submit: async ({ erase, words }, task) => void (await task.act(op, { who, words, erase: !!erase })),
  }), verb === "Remove" ? "quiet risky" : "quiet");

/** @param {Member} member */
export function memberActions({ id, role }) {
  const [group, person] = [currentGroup(), personOf(id)];
  if (!group?.role) return null;
  const approve = isAdmin() && !!person?.waits && confirming("member/approve", id, "Approve", "They can then read the whole history. Check that you know who this is.");
  if (isOwn(id)) return h("div.actions", {}, approve, button("Leave", () => leaveGroup(group), "quiet"));
  const founder = group.role === "founder";
  const reads = group.encrypted && !!person && readers().includes(person);
  return h("div.actions", {},
    approve,
    reads && !whyBlind() && button("Message", () => writeTo(person), "quiet"),
    knowsPresence() && peerOf(id)?.path !== "offline" && button("Ping", () => ping(id), "quiet"),
    founder && role === "member" && confirming("member/promote", id, "Promote", "An admin can invite, remove members and set policy."),
    founder && role === "admin" && confirming("member/demote", id, "Demote", "Their invites close, and what they did as an admin that this node has not seen is void."),
    founder && reads && role === "admin" && confirming("group/handover", id, "Hand over", "They become the founder, and you an admin. You cannot take it back.", wordsField()),
    (founder || (group.role === "admin" && !["founder", "admin"].includes(role))) &&
      confirming("member/remove", id, "Remove", "They keep what they already have, and get nothing more.", role !== "bridge" && tick("erase", "Also delete all their messages")));
}

/** @param {Member} member */
export const memberSummary = ({ id, role }) => [
  avatar(id),
  h("div.grow.summary", {},
    h("div.line", {},
      name(id),
      role !== "member" && badge(role === "bridge" ? "bridge · cannot read" : role, role === "waiting" ? "warn" : role === "bridge" ? "blue" : ""),
      (id === ownID() ? !!state.status?.privacy_relay : peerOf(id)?.private) && badge("private", "violet"),
      peerOf(id)?.browser && badge("browser")),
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
  const [group, members] = [currentGroup(), state.mesh.people.map(nearest)];
  const online = members.filter(({ id }) => peerOf(id)?.path !== "offline").length;
  const note = `${count(members.length, "member")}, ${knowsPresence() ? `${online} online` : "as last known"} · ${group?.encrypted ? "encrypted" : "not encrypted"}`;
  return [
    heading("Members", note, group && isAdmin() && [button("Rename", () => renameGroup(group)), button("Invite", invite, "primary")]),
    h("div.content", { key: "members" },
      h("ul.card.rows.members", {}, members.map((member) => h("li.row", { key: member.person ?? member.id }, memberSummary(member), memberActions(member)))),
      invitesView(),
      members.length === 1 && isAdmin() && empty("members", "Nobody else yet", "Choose Invite to make a ticket for a person or a bridge."),
      !!group?.role && !isAdmin() && h("p.muted", {}, "Only the founder and admins can invite or remove.")),
  ];
}
