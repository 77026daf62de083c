// Who is in which call, and how this node hears them.

/** @import {Call, Leg} from "./types.js" */
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { avatar, badge, copyable, empty, heading, name } from "./parts.js";
import { titleAt } from "./places.js";
import { nameOf, state } from "./state.js";

/** @param {Leg[]} legs */
const legsView = (legs) =>
  h("table", {},
    h("thead", {}, h("tr", {}, ["With", "Path", "Sent", "Received", "Lost"].map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", {}, legs.map((leg) =>
      h("tr", { key: leg.peer },
        h("td", {}, name(leg.peer)),
        h("td", {}, leg.via.length ? `${leg.path}: ${leg.via.map((id) => nameOf(id)).join(", ")}` : leg.path),
        [leg.sent, leg.received, leg.lost].map((packets) => h("td", {}, number(packets)))))));

/** @param {Call} call */
const callView = (call) =>
  h("article.card.call", { key: call.name },
    h("header.row", {},
      h("div.grow", {},
        h("bdi.name", {}, call.private ? titleAt({ address: call.name, title: call.name }) : call.name),
        h("div.muted", {}, count(call.participants.length, "participant"), call.status?.forwarder && ` · forwarded by ${nameOf(call.status.forwarder)}`)),
      call.status ? badge("this node is in it", "good") : badge("not joined")),
    h("ul.participants", {}, call.participants.map((id) => h("li", { key: id }, avatar(id), name(id)))),
    !!call.status?.legs.length && legsView(call.status.legs));

export const callsView = () => [
  heading("Calls", "Encrypted by each sender, and never stored"),
  h("div.content", { key: "calls" },
    state.calls.map(callView),
    state.page ? empty("calls", "A browser cannot join calls", "They take the idrelay program.") : state.calls.length === 0 && empty("calls", "Nobody is in a call", "A call carries RTP between programs such as ffmpeg. It starts when the first member joins:",
      copyable("idrelay call join standup --rtp-in 127.0.0.1:5004 --rtp-out 127.0.0.1:5006"))),
];
