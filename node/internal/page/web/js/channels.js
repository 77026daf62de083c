// The list of conversations, making one, and a channel's settings.

/** @import {Conversation} from "./types.js" */
import { compose, draftIn } from "./composer.js";
import { ask, choice, field, tick } from "./dialog.js";
import { find, h } from "./dom.js";
import { units } from "./format.js";
import { icon } from "./icons.js";
import { lettersIn } from "./outbox.js";
import { iconButton, name } from "./parts.js";
import { isIn, nameOfPlace, titleOf } from "./places.js";
import { feed } from "./reading.js";
import { go, linkTo } from "./route.js";
import { currentGroup, isAdmin, isOwn, nameOf, readers, state } from "./state.js";
import { counter, unreadIn } from "./unread.js";

const maxNameBytes = 256;

/** @param {string} group @param {string} channel */
function openConversation(group, channel) {
  go({ view: "chat", group, channel });
  compose();
}

/** @param {{person?: string}} person @param {string} [group] */
export const writeTo = ({ person }, group = state.group) => openConversation(group, `@${person}`);

/** @param {string} typed */
function channelName(typed) {
  const name = typed.replace(/^[#＃\s\p{Cf}]+/u, "").trim().normalize();
  if (!name) throw new Error("Give the channel a name.");
  if (new Blob([name]).size > maxNameBytes) throw new Error(`That name is too long: it can take ${maxNameBytes} bytes, and a letter outside English takes two or more.`);
  return name;
}

function newChannel() {
  const encrypted = currentGroup()?.encrypted;
  const others = readers().filter(({ id }) => !isOwn(id));
  ask({
    title: "New channel",
    body: [
      field("Name", h("input", { name: "name", required: true, autocomplete: "off" }), "Others see a public one once it has a message."),
      encrypted && field("Who can read it", choice("kind", [["public", "Everyone in the group"], ["private", "Private: only the people that I choose"]], "public")),
      encrypted && h("fieldset.if-private", {},
        h("legend", {}, "With"),
        others.map(({ id }) => tick("with", name(id), id)),
        h("small", {}, "The others, and bridges, can see who is in it, but not its name or its messages.")),
    ],
    action: "Create",
    async submit(fields, { act, group, ticked }) {
      const name = channelName(fields.name);
      if (fields.kind !== "private") return openConversation(group, encrypted ? `${name}~public` : name);
      const [made] = await act("channel/create", { name, with: ticked("with") });
      const [{ address }] = await act("locate", { name: made.name });
      openConversation(group, address);
    },
  });
}

function newDirect() {
  const people = readers().toSorted((a, b) => Number(isOwn(a.id)) - Number(isOwn(b.id)));
  ask({
    title: "Write to one person",
    body: [field("Person", choice("person", people.map(({ id, person = "" }) => [person, nameOf(id) + (isOwn(id) ? " (you)" : "")]), ""), "Only the devices of you two can read it.")],
    action: "Write",
    submit: async ({ person }, { group }) => writeTo({ person }, group),
  });
}

/** @param {Conversation} conversation */
export const mayConfigure = (conversation) =>
  conversation.private ? !!currentGroup()?.role && (conversation.maker ? isOwn(conversation.maker.id) : isIn(conversation)) : isAdmin();

/** @param {Conversation} conversation */
export function setChannel(conversation) {
  const keep = conversation.keep_ms || 7 * units.day;
  const unit = Object.values(units).find((ms) => keep % ms === 0) ?? units.second;
  ask({
    title: `Settings of ${titleOf(conversation)}`,
    body: [
      field("Messages are", choice("mode", [["durable", "Durable: kept for ever"], ["live", "Live: kept for a while"]], conversation.mode), "Earlier messages stay as they are."),
      h("div.pair.if-live", {},
        field("Kept for", h("input", { name: "amount", type: "number", step: "any", value: String(keep / unit) })),
        field("Unit", choice("unit", Object.entries(units).map(([word, ms]) => [ms, `${word}s`]), unit))),
    ],
    action: "Save",
    async submit({ mode, amount, unit }, { act }) {
      const keep_ms = mode === "live" ? Math.round(Number(amount) * Number(unit)) : 0;
      if (mode === "live" && !(keep_ms >= units.second && keep_ms <= 36_500 * units.day)) throw new Error("Keep them for at least a second, and at most 36,500 days.");
      await act("channel/set", { name: conversation.address, mode, keep_ms });
    },
  });
}

/** @param {Conversation} conversation */
function conversationLink(conversation) {
  const { address } = conversation;
  const open = state.view === "chat" && address === state.channel;
  const refused = lettersIn(state.group, address).some((letter) => letter.error);
  return h("a", { key: address, href: linkTo({ view: "chat", channel: address }), "aria-current": open && "page", class: !isIn(conversation) && "left" },
    h("span.hash", { "aria-hidden": "true" }, conversation.with ? "@" : conversation.private ? icon("lock") : "#"),
    h("bdi", {}, nameOfPlace(conversation)),
    conversation.private && !conversation.with && h("span.unseen", {}, " private"),
    refused ? h("span.badge.bad", {}, "not sent") : !open && draftIn(address).text && h("small", {}, "draft"),
    counter(unreadIn(conversation)));
}

export function channelsView() {
  const open = feed.conversation;
  const all = !open || state.conversations.some(({ address }) => address === open.address) ? state.conversations : [...state.conversations, open];
  const [writes, encrypted] = [!!currentGroup()?.role, currentGroup()?.encrypted];
  return h("nav.channels", { "aria-label": "Conversations" },
    h("div.caption", {}, h("h2", {}, "Channels"), writes && iconButton("plus", "New channel", newChannel)),
    all.filter((c) => !c.with).map(conversationLink),
    encrypted && h("div.caption", { key: "direct" }, h("h2", {}, "Direct"), writes && iconButton("direct", "Write to one person", newDirect)),
    all.filter((c) => c.with).map(conversationLink));
}

let lastLayout = "";
/** @type {Element | undefined} */
let lastCurrent;

/** Brings the open conversation into sight once, and then leaves the list to the reader. */
export function channelsDrawn() {
  const current = [find("main .channels [aria-current]"), find(".sidebar .channels [aria-current]")].find((link) => link?.offsetWidth) ?? undefined;
  const strip = current?.parentElement;
  const now = `${strip?.childElementCount} ${strip?.clientWidth}`;
  if (current && (current !== lastCurrent || now !== lastLayout)) current.scrollIntoView({ block: "nearest", inline: "center" });
  [lastCurrent, lastLayout] = [current, now];
}
