// Keeps the state up to date from one stream of news.

/** @import {News} from "./types.js" */
import { subscribe } from "./api.js";
import { noteRoles } from "./notices.js";
import { notify } from "./notifications.js";
import { pump } from "./outbox.js";
import { redraw, state } from "./state.js";
import { showTitle } from "./unread.js";

const maxSessions = 12;

let current = new AbortController();

/** Follows the current group, in place of whatever was followed before. */
export function connect() {
  current.abort();
  current = new AbortController();
  state.settled = false;
  subscribe("follow", begin, { signal: current.signal, take });
}

function begin() {
  state.sessions.clear(); // the new stream brings again those that are open
  return { group: state.group };
}

/** @param {News} news */
function take({ session, arrival, ...facts }) {
  Object.assign(state, facts);
  if (facts.status) {
    state.settled = true;
    noteRoles();
  }
  if (session) {
    state.sessions.set(session.id, session);
    const all = [...state.sessions.values()];
    if (all.length > maxSessions) state.sessions.delete((all.find((s) => s.closed) ?? all[0]).id);
  }
  if (arrival) notify(arrival);
  // A hidden tab is not drawn, and must still do these.
  pump();
  showTitle();
  redraw();
}
