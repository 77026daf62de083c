// What to call a conversation, and who can read and write in it.

/** @import {Conversation} from "./types.js" */
import { count, exactly, list } from "./format.js";
import { bridges, currentGroup, isOwn, nameOf, ownID, personOf, readers, state } from "./state.js";

/** @param {Conversation} conversation */
export function nameOfPlace({ title, with: other }) {
  if (!other) return title || "(no name)";
  return nameOf(other.id, other.name) + (isOwn(other.id) ? " (you)" : "");
}

/** @param {Conversation} conversation */
export const titleOf = (conversation) => (conversation.with ? "" : "#") + nameOfPlace(conversation);

/** The title of a conversation that something else names by its address. @param {{address: string, title: string}} place */
export function titleAt({ address, title }) {
  const listed = state.conversations.find((conversation) => conversation.address === address);
  return listed ? titleOf(listed) : title.startsWith("@") && currentGroup()?.encrypted ? "a direct conversation" : `#${title}`;
}

/** @param {Conversation} conversation */
export const isIn = ({ private: closed, people = [] }) => !closed || people.some(({ id }) => isOwn(id));

/** Why this node cannot write in a conversation, if it cannot. @param {Conversation | null} conversation */
export function whyMute(conversation) {
  if (!currentGroup()?.role) return "This node is not a member. It can read what it has, but not write.";
  if (!conversation || !personOf(ownID())) return "";
  if (!isIn(conversation)) return "You are no longer in this private channel. You keep what you had, and its maker can add you again.";
  return conversation.with && !personOf(conversation.with.id) && conversation.people?.length === 1 ? `${nameOfPlace(conversation)} is no longer in the group.` : "";
}

/** @param {Conversation} conversation */
export function audienceOf(conversation) {
  const bound = conversation.bound ?? [];
  return membersReading(conversation) + (bound.length ? `. Also read by the Quickring clients of ${list(bound)}` : "");
}

/** @param {Conversation} conversation */
function membersReading({ private: closed, people = [] }) {
  if (!currentGroup()?.encrypted) return "Not encrypted: every member can read it, also one that only relays";
  if (!closed) return `Encrypted for everyone in the group: ${count(readers().length, "reader")}${bridges().length ? ". Bridges cannot read it" : ""}`;
  const others = people.filter(({ id }) => !isOwn(id)).map(({ id, name }) => nameOf(id, name));
  const named = others.length > 4 ? [...others.slice(0, 3), count(others.length - 3, "other")] : others;
  return `Encrypted for ${list([...(others.length < people.length ? ["you"] : []), ...named]) || "nobody"} only`;
}

/** @param {Conversation} conversation */
export const keepOf = ({ keep_ms }) => (keep_ms ? `kept for ${exactly(keep_ms)}` : "kept for ever");
