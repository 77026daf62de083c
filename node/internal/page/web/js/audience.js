// Who can read a conversation, and changing who is in a private channel.

/** @import {Child} from "./dom.js" */
/** @import {Conversation, Member} from "./types.js" */
import { actIn } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { avatar, badge, button, name } from "./parts.js";
import { audienceOf, isIn, titleOf } from "./places.js";
import { feed } from "./reading.js";
import { currentGroup, isOwn, nameOf, readers, state } from "./state.js";

/** @param {string} title @param {Member[]} people @param {(person: Member) => Child} [more] */
const roll = (title, people, more) =>
  people.length > 0 && h("section", { key: title },
    h("h3", {}, title),
    h("ul.card.rows", {}, people.map((person) =>
      h("li.row", { key: person.person ?? person.id }, avatar(person.id, person.name), h("div.grow", {}, name(person.id, person.name)), more?.(person)))));

/** @param {Conversation} opened */
export function showAudience(opened) {
  const [own, { group }, title] = [feed, state, titleOf(opened)];
  /** @param {string} op @param {string} verb @param {string} question @param {string} effect @param {string} [who] */
  const change = (op, verb, question, effect, who) =>
    button(verb, () => ask({
      title: question, body: [h("p", {}, effect)], action: verb, danger: verb !== "Add",
      submit: async () => (await actIn(group)(op, { name: opened.address, who }), form),
    }), verb === "Add" ? "quiet" : "quiet risky");

  function body() {
    const conversation = own.conversation ?? opened;
    const inside = conversation.private ? (conversation.people ?? []) : readers();
    const outside = currentGroup()?.encrypted ? state.mesh.people.filter(({ person }) => !inside.some((other) => other.person === person)) : [];
    const { maker } = conversation;
    const decides = !!maker && isOwn(maker.id) && !!currentGroup()?.role;
    const dismiss = (/** @type {Member} */ { id, person }) => [
      maker?.person === person && !!maker && badge("maker"),
      isOwn(id)
        ? !!maker && isIn(conversation) && change("channel/leave", "Leave", `Leave ${title}?`, "You keep what you can read now. Only its maker can add you again.")
        : decides && change("channel/remove", "Remove", `Remove ${nameOf(id)} from ${title}?`, "They keep what they have, and get nothing more.", id),
    ];
    const admit = (/** @type {Member} */ { id, role }) =>
      ["bridge", "waiting"].includes(role) ? badge(role) : decides && change("channel/add", "Add", `Add ${nameOf(id)} to ${title}?`, "They can then read it from the beginning.", id);
    return [
      h("p", {}, `${audienceOf(conversation)}.`, !conversation.private && " Whoever joins later reads it from the beginning."),
      roll("Can read", inside, (person) => dismiss(person).filter(Boolean)),
      roll("Cannot read", outside, admit),
      outside.length > 0 && h("p.muted", {}, "They store it as ciphertext, and see who writes, when and how much."),
    ];
  }
  /** @type {import("./dialog.js").Form} */
  const form = { title: `Who can read ${title}`, body, action: "Done" };
  ask(form);
}
