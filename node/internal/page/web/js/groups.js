// Creating, joining, renaming, leaving and forgetting groups.

/** @import {Child} from "./dom.js" */
/** @import {Icon} from "./icons.js" */
/** @import {Group} from "./types.js" */
import { call } from "./api.js";
import { compose } from "./composer.js";
import { connect } from "./connection.js";
import { ask, choice, field, tick } from "./dialog.js";
import { h } from "./dom.js";
import { bytes, sentence } from "./format.js";
import { icon } from "./icons.js";
import { joinGroup } from "./joining.js";
import { announce, expectJoin } from "./notices.js";
import { recover } from "./recovery.js";
import { go } from "./route.js";
import { groupLabel, state } from "./state.js";
import { wipe } from "./storage.js";
import { toast } from "./toasts.js";

/** Turns to a group that the last status may not have had. @param {{id: string}} group */
export function enter({ id }) {
  if (id === state.group) connect();
  go({ group: id, view: "chat", channel: "general" });
  compose();
}

const createGroup = () =>
  ask({
    title: "Create a group",
    body: [
      field("Name", h("input", { name: "name", required: true, autocomplete: "off", placeholder: "home" }), "You become its founder, and can invite others."),
      field("Kind", choice("kind", [["encrypted", "Encrypted: bridges cannot read"], ["open", "Open: every member reads, a bridge too"]], "encrypted"),
        "Only an encrypted group has private channels, several devices for a person, and recovery. This cannot be changed later."),
    ],
    action: "Create",
    async submit({ name, kind }) {
      expectJoin(undefined);
      enter((await call("group/create", { name: name.trim(), encrypted: kind === "encrypted" }))[0]);
    },
  });

/** @param {Group} group */
export const renameGroup = (group) =>
  ask({
    title: `Rename ${groupLabel(group)}`,
    body: [field("Name", h("input", { name: "name", required: true, autocomplete: "off", value: group.name }), "It changes for every member.")],
    action: "Rename",
    submit: async ({ name }, { act }) => void (await act("group/rename", { name: name.trim() })),
  }, group.id);

/** @param {Group} group */
async function forget({ id, name }) {
  const [{ bytes_freed, warning }] = await call("group/forget", { name: id });
  wipe(id);
  toast(`Deleted this node's copy of ${name}, and freed ${bytes(bytes_freed)}`);
  if (warning) announce({ group: id, text: `${name}: ${warning}.` });
}

/** @param {Group} group */
export const forgetGroup = (group) =>
  ask({
    title: `Delete this node's copy of ${groupLabel(group)}?`,
    body: [h("p", {}, "Its messages and files leave this node for good. The members keep theirs.")],
    action: "Delete",
    danger: true,
    submit: () => forget(group),
  });

/** @param {Group} group */
export const leaveGroup = (group) =>
  ask({
    title: `Leave ${groupLabel(group)}?`,
    body: [
      h("p", {}, "What you wrote stays with the others. Coming back takes a new ticket."),
      group.encrypted && group.role !== "bridge" && h("p", {}, "All your devices leave with you."),
      group.role === "founder" && h("p.notice", {}, `You are the founder, and nobody can take your place${group.encrypted ? ", unless you first hand the group over" : ""}.`),
      tick("forget", "Also delete this node's copy of the history"),
    ],
    action: "Leave",
    danger: true,
    async submit(fields, { act }) {
      const [{ warning }] = await act("group/leave");
      wipe(group.id);
      if (fields.forget) await forget(group);
      if (warning) announce({ group: group.id, text: `You have left “${group.name}”. ${sentence(warning)}.` });
    },
  }, group.id);

/** @param {Icon} shape @param {string} title @param {string} text @param {() => void} onclick */
const option = (shape, title, text, onclick) =>
  h("button.option", { type: "button", onclick, key: shape }, h("span.emblem", {}, icon(shape)), h("strong", {}, title), h("span", {}, text));

const options = () =>
  h("div.options", {},
    !state.page && option("plus", "Create a group", "Start a history, then invite people.", createGroup),
    option("members", "Join a group", "Paste an invite, or a link from your other device.", joinGroup),
    option("key", "Recover", "Get your groups back with your twelve words.", recover));

export const addGroup = () => ask({ title: "Add a group", body: [options()], action: "Close" });

/** @param {Child} title @param {...Child} rest */
export const greeting = (title, ...rest) => h("div.empty.welcome", {}, h("img", { src: "icon.svg", alt: "", width: "56", height: "56" }), h("h1", {}, title), ...rest);

export const welcomeView = () =>
  state.page
    ? greeting("This browser is in no group", h("p", {}, "Open an invite's link to join one. If the browser has cleared its storage, a link from your other device or your words bring you back."), options())
    : greeting([h("bdi", {}, state.status?.name), state.connection === "open" ? " is running" : " does not answer"],
      h("p", {}, "It is in no group yet. A group's devices share one signed history, and relay for each other."), options());
