// Keeps the state up to date from one stream of news.

/** @import {News} from "./types.js" */
import { Refused, stream } from "./api.js";
import { redraw, state } from "./state.js";

const maxSessions = 12;
const retryMs = 1500;
const hiddenMs = 60_000;

let current = new AbortController();

/** Follows the current group, in place of whatever was followed before. */
export async function connect() {
  current.abort();
  const { signal } = (current = new AbortController());
  while (!signal.aborted) {
    // The new stream brings again those that are still open.
    for (const [id, session] of state.sessions) if (!session.closed) state.sessions.delete(id);
    try {
      for await (const news of stream("follow", { group: state.group }, { signal })) {
        if (!signal.aborted) take(news);
      }
    } catch (error) {
      if (signal.aborted) return;
      state.connection = error instanceof Refused ? "refused" : "lost";
      redraw();
      if (error instanceof Refused) return;
    }
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}

/** @param {News} news */
function take({ status, mesh, calls, history, session }) {
  state.connection = "open";
  if (status) state.status = status;
  if (mesh) state.mesh = mesh;
  if (calls) state.calls = calls;
  if (history) {
    const { seen, indexed } = state;
    state.seen = new Map(history.channels.map(({ name, messages }) => [name, indexed ? (seen.get(name) ?? 0) : messages]));
    state.channels = history.channels;
    state.indexed ||= history.complete;
  }
  if (session) {
    state.sessions.set(session.id, session);
    const all = [...state.sessions.values()];
    if (all.length > maxSessions) state.sessions.delete((all.find((s) => s.closed) ?? all[0]).id);
  }
  redraw();
}

// A browser opens only six connections to a server, so a forgotten tab gives up its own.
let hiding = 0;
document.addEventListener("visibilitychange", () => {
  clearTimeout(hiding);
  if (document.hidden) hiding = setTimeout(() => current.abort(), hiddenMs);
  else if (current.signal.aborted) connect();
});
