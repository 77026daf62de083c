// Making tickets, and closing the invites behind them.

/** @import {Invite} from "./types.js" */
import { act } from "./api.js";
import { ask, choice, field } from "./dialog.js";
import { h } from "./dom.js";
import { count, duration, short, units } from "./format.js";
import { button, name } from "./parts.js";
import { currentGroup, groupLabel, isAdmin, state } from "./state.js";
import { ticketView } from "./ticket.js";
import { attempt } from "./toasts.js";

/** @type {{group: string, invites: Invite[]}} the list as it stood when one was closed, so that no row slides under the pointer */
let held = { group: "", invites: [] };

export function invite() {
  const group = groupLabel(currentGroup());
  ask({
    title: `Invite to ${group}`,
    body: [
      !!currentGroup()?.encrypted &&
        field("For", choice("kind", [["person", "A person, who reads the whole history"], ["bridge", "A bridge, which can never read"]], "person"),
          "For a device of your own, use “Link a device” under Node instead."),
      field("Uses", h("input", { name: "uses", type: "number", min: "1", max: "1000000", value: "1", required: true }), "How many can join with the ticket."),
      field("Expires after", choice("lifetime", [[units.hour, "1 hour"], [units.day, "1 day"], [7 * units.day, "7 days"], [30 * units.day, "30 days"]], units.day)),
    ],
    action: "Make a ticket",
    async submit({ kind, uses, lifetime }, task) {
      const [made] = await task.act("invite", { uses: Number(uses), lifetime_ms: Number(lifetime), bridge: kind === "bridge", page: state.page });
      return {
        title: `A ticket to ${group}`,
        body: [...(await ticketView(made)), h("p.muted", {}, `Whoever holds it can join: ${count(Number(uses), "use")}, for ${duration(Number(lifetime))}. It is shown only now.`)],
        action: "Done",
      };
    },
  });
}

function listed() {
  const kept = held.group === state.group ? held.invites : [];
  const latest = new Map([...kept, ...state.mesh.invites].map((each) => [each.id, each]));
  return [...latest.values()];
}

/** @param {Invite} each */
function inviteRow({ id, issuer, uses, used, expires_ms, bridge }) {
  const open = state.mesh.invites.some((other) => other.id === id);
  const close = () => {
    held = { group: state.group, invites: listed() };
    attempt(() => act("invite/close", { id }).then(() => "Invite closed"));
  };
  return h("li.row", { key: id, tabindex: "-1" },
    h("div.grow", {},
      h("div", {}, h("code", {}, short(id)), " by ", name(issuer), !!bridge && ", for a bridge"),
      h("div.muted", {}, open ? `${used} of ${count(uses, "use")} taken · expires in ${duration(expires_ms - Date.now())}` : "It admits nobody now")),
    open && isAdmin() && button("Close", close));
}

export function invitesDrawn() {
  if (state.view !== "members") held = { group: "", invites: [] };
}

export const invitesView = () => listed().length > 0 && h("section.invites", {}, h("h2", {}, "Invites"), h("ul.card.rows", {}, listed().map(inviteRow)));
