// Keeps the end of the conversation that was last on the screen, and shows it while the node starts, which takes longer as the history grows.

import { Feed } from "../feed.js";
import { feed } from "../reading.js";
import { go } from "../route.js";
import { currentGroup, redraw, state } from "../state.js";
import { keep, recall } from "../storage.js";

const key = "glimpse";
const maxEntries = 40;
/** Unsent messages need the rest of the browser's room. */
const maxLength = 400_000;
const lookMs = 500;

/** What will disappear is left out, since nothing would erase it while the page is closed. */
function capture() {
  if (!currentGroup() || !feed.loaded || feed.view.more_after) return undefined;
  const { group, channel, conversations, cursor } = state;
  const changed = feed.entries.filter((entry) => !entry.expires_ms && !entry.quote?.expires_ms).slice(-maxEntries);
  const view = { ...feed.view, ids: changed.map(({ id }) => id), changed, unread: [], unread_earlier: 0, more_before: feed.view.more_before || changed.length < feed.entries.length };
  const glimpse = {
    place: { group, channel },
    facts: { status: { ...state.status, caught: 0 }, mesh: { ...state.mesh, peers: [], links: [], invites: [] }, conversations, cursor },
    timeline: { conversation: feed.conversation, delivered: feed.delivered, view },
  };
  return changed.length > 0 && JSON.stringify(glimpse).length <= maxLength ? glimpse : undefined;
}

let saved = "";

function save() {
  if (state.connection !== "open" || !state.settled || feed.glimpsed) return;
  const version = [state.status?.id, state.status?.groups.length, state.group, state.channel, state.cursor, feed.view.cursor, feed.delivered, feed.loaded, feed.view.more_after].join();
  if (version !== saved) keep(key, capture());
  saved = version;
}

// It is here so that it comes before the listener that ends the worker.
addEventListener("pagehide", save);

export function showGlimpse() {
  const glimpse = recall(key);
  if (glimpse && !history.state?.ticket && ["", glimpse.place.group].includes(state.group)) {
    if (!state.group) go(glimpse.place, { replace: true });
    Object.assign(state, glimpse.facts);
    Feed.glimpse = { ...glimpse.place, timeline: glimpse.timeline };
    redraw();
  }
  setInterval(save, lookMs);
}
