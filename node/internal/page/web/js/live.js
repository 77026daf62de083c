// Live sessions, with their frames going from provisional to confirmed.

/** @import {Session} from "./types.js" */
import { h } from "./dom.js";
import { count, number, short } from "./format.js";
import { icon } from "./icons.js";
import { avatar, badge, copyable, empty, heading, name } from "./parts.js";
import { titleAt } from "./places.js";
import { state } from "./state.js";

const shownLines = 12;

export const openSessions = () => [...state.sessions.values()].filter((session) => !session.closed);

/** @param {Session} session */
function verdict({ contradicted, closed, clean }) {
  if (contradicted) return badge("contradicted", "bad");
  if (!closed && state.connection !== "open") return badge("not known");
  if (!closed) return h("span.badge.good.pulse", {}, "live");
  return clean ? badge("sealed") : badge("cut short", "warn");
}

/** Single keystrokes read best in a row, each apart from the next, and anything longer as lines. @param {Session} session */
function framesView({ frames, closed, received }) {
  if (frames.length === 0) return h("p.frames.muted", {}, received ? "Its frames have expired." : closed ? "No frames reached this node." : "Waiting for frames…");
  if (frames.every((frame) => [...frame.text].length === 1)) {
    return h("p.frames.keys", { dir: "auto" }, frames.map((frame) => h("span.frame", { key: frame.index, class: frame.standing }, frame.text)));
  }
  return h("ol.frames", {}, frames.slice(-shownLines).map((frame) =>
    h("li", { key: frame.index }, h("small", {}, String(frame.index)), h("bdi.frame", { class: frame.standing }, frame.text), h("small", {}, frame.standing))));
}

/** @param {Session} session */
function sessionView(session) {
  const { id, author, received, confirmed, missed } = session;
  return h("article.card.session", { key: id },
    h("header.row", {},
      avatar(author),
      h("div.grow", {},
        h("div", {}, name(author), " in ", h("bdi", {}, titleAt(session))),
        h("div.muted", {}, `${count(received, "frame")} · ${number(confirmed)} confirmed${missed ? ` · ${number(missed)} missed` : ""}`)),
      verdict(session)),
    framesView(session),
    session.contradicted && h("p.notice.bad", {}, "The writer signed something other than it sent, or signed one segment twice."),
    h("ul.checkpoints", { "aria-label": "Latest checkpoints" }, session.checkpoints.map((c) =>
      h("li", { key: c.index, class: c.standing, title: `Checkpoint ${short(c.root)}: ${c.standing}` },
        icon(c.standing === "confirmed" ? "check" : "warning"), `${number(c.index)}–${number(c.index + c.count - 1)}`))));
}

export function liveView() {
  const sessions = [...state.sessions.values()].reverse().sort((a, b) => Number(a.closed) - Number(b.closed));
  return [
    heading("Live sessions", [h("span.frame.provisional", {}, "Provisional"), " on arrival, then ", h("span.frame.confirmed", {}, "confirmed"), " by a checkpoint"]),
    h("div.content", { key: "live" },
      sessions.map(sessionView),
      sessions.length === 0 && empty("live", "Nothing is live", "Keystrokes, cursors and game input appear here as they are sent. To try it, run this on any member and type:", copyable("idrelay live send"))),
  ];
}
