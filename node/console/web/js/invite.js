// Making tickets, and closing the invites behind them.

/** @import {Invite} from "./types.js" */
import { call } from "./api.js";
import { ask, choice, field } from "./dialog.js";
import { h } from "./dom.js";
import { count, duration, short } from "./format.js";
import { button, copyable, name } from "./parts.js";
import { currentGroup, isAdmin, state } from "./state.js";
import { attempt } from "./toasts.js";

const hour = 3_600_000;

export const invite = () =>
  ask({
    title: "Invite a device",
    body: [
      !!currentGroup()?.encrypted &&
        field("For", choice("kind", [["person", "A person, who reads the whole history"], ["bridge", "A bridge, which can never read"]], "person"),
          "To add a device of your own, run `idrelay device link` instead."),
      field("Uses", h("input", { name: "uses", type: "number", min: "1", value: "1", required: true }), "How many devices can join with the ticket."),
      field("Expires after", choice("lifetime", [[hour, "1 hour"], [24 * hour, "1 day"], [168 * hour, "7 days"], [720 * hour, "30 days"]], 24 * hour)),
    ],
    action: "Make a ticket",
    async submit({ kind, uses, lifetime }) {
      const [{ ticket }] = await call("invite", { group: state.group, uses: Number(uses), lifetime_ms: Number(lifetime), bridge: kind === "bridge" });
      // A ticket too long for a code is still good.
      const [code] = await call("qr", { ticket }).catch(() => []);
      return {
        title: "Here is the ticket",
        body: [
          code && qr(code.rows),
          h("p", {}, "Run this on the other device, or paste it into that node's console."),
          copyable(`idrelay join ${ticket}`),
          h("p.muted", {}, `Whoever holds it can join: ${count(Number(uses), "use")}, for ${duration(Number(lifetime))}. It is shown only now.`),
        ],
        action: "Done",
      };
    },
  });

/** @param {boolean[][]} rows */
function qr(rows) {
  const d = rows.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return h("svg.qr", { viewBox: `0 0 ${rows.length} ${rows.length}`, role: "img", "aria-label": "The ticket as a QR code" }, h("path", { d }));
}

/** @param {Invite} open */
function inviteRow({ id, issuer, uses, used, expires_ms, bridge }) {
  const close = () => attempt(() => call("invite/close", { group: state.group, id }).then(() => "Invite closed"));
  return h("li.row", { key: id },
    h("div.grow", {},
      h("div", {}, h("code", {}, short(id)), " by ", name(issuer), !!bridge && ", for a bridge"),
      h("div.muted", {}, `${used} of ${count(uses, "use")} taken · expires in ${duration(expires_ms - Date.now())}`)),
    isAdmin() && button("Close", close));
}

export const invitesView = () =>
  state.mesh.invites.length > 0 && h("section.invites", {}, h("h2", {}, "Open invites"), h("ul.card.rows", {}, state.mesh.invites.map(inviteRow)));
