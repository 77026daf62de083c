// Creating, joining and leaving groups.

import { call } from "./api.js";
import { connect } from "./connection.js";
import { ask, choice, field } from "./dialog.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { currentGroup, go, state } from "./state.js";

/** The node searches no further, and says so if there is more. */
const maxTicketText = 64 << 10;

/** Turns to a group that the last status may not have had. @param {{id: string}[]} results */
function enter([{ id }]) {
  state.status = null;
  if (id === state.group) connect();
  go({ group: id, view: "chat", channel: "general" });
}

export const createGroup = () =>
  ask({
    title: "Create a group",
    body: [
      field("Name", h("input", { name: "name", required: true, autocomplete: "off", placeholder: "home" }), "This node becomes its founder, and can invite others."),
      field("Kind", choice("kind", [["open", "Open: every member reads, a bridge too"], ["encrypted", "Encrypted: bridges cannot read"]], "open"), "It cannot be changed later."),
    ],
    action: "Create",
    submit: async ({ name, kind }) => enter(await call("group/create", { name: name.trim(), encrypted: kind === "encrypted" })),
  });

export const joinGroup = () =>
  ask({
    title: "Join a group",
    body: [field("Ticket", h("textarea.mono", { name: "ticket", required: true, rows: "5", spellcheck: "false", placeholder: "idr…" }), "The group's founder or an admin can make you one.")],
    action: "Join",
    submit: async ({ ticket }, task) => enter(await call("join", { ticket: ticket.slice(0, maxTicketText + 1) }, task)),
  });

export const leaveGroup = () =>
  ask({
    title: `Leave ${currentGroup()?.name}?`,
    body: [
      h("p", {}, "What this node wrote stays with the others. Coming back takes a new ticket."),
      !!currentGroup()?.encrypted && h("p", {}, "All of this person's devices leave with it."),
      currentGroup()?.role === "founder" &&
        h("p.notice", {}, `This node is the founder, and nobody can take its place${currentGroup()?.encrypted ? ", unless you first run `idrelay group handover`" : ""}.`),
    ],
    action: "Leave",
    danger: true,
    submit: async () => void (await call("group/leave", { group: state.group })),
  });

/** @param {"plus" | "members"} shape @param {string} title @param {string} text @param {() => void} onclick */
const option = (shape, title, text, onclick) =>
  h("button.option", { type: "button", onclick, key: shape }, h("span.emblem", {}, icon(shape)), h("strong", {}, title), h("span", {}, text));

const options = () =>
  h("div.options", {},
    option("plus", "Create a group", "Start a history, then invite your other devices.", createGroup),
    option("members", "Join a group", "Paste a ticket that a member gave you.", joinGroup));

export const addGroup = () => ask({ title: "Add a group", body: [options()], action: "Close" });

export const welcomeView = () =>
  h("div.empty.welcome", {},
    h("img", { src: "icon.svg", alt: "", width: "56", height: "56" }),
    h("h1", {}, h("bdi", {}, state.status?.name), " is running"),
    h("p", {}, "It is in no group yet. A group's devices share one signed history, and relay for each other."),
    options());
