// Puts the page together on a Backend, and follows the keyboard.

/** @import {Backend} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { use } from "./api.js";
import { previewsDrawn } from "./attachment.js";
import { callsView } from "./calls.js";
import { channelsDrawn } from "./channels.js";
import { chatView } from "./chat.js";
import { composerDrawn } from "./composer.js";
import { connect } from "./connection.js";
import { ask, dialogDrawn, dialogView } from "./dialog.js";
import { blindView } from "./disk.js";
import { find, h, patch } from "./dom.js";
import { focusDrawn } from "./focus.js";
import { greeting, welcomeView } from "./groups.js";
import { invitesDrawn } from "./invite.js";
import { liveView } from "./live.js";
import { mapDrawn } from "./map.js";
import { membersView } from "./members.js";
import { clearSelection, meshView } from "./mesh.js";
import { nodeDrawn, nodeView } from "./node.js";
import { noticesView } from "./notices.js";
import { notificationsDrawn } from "./notifications.js";
import { copyable } from "./parts.js";
import { afterDrawing, beforeDrawing, feed, turnFeed } from "./reading.js";
import { followAddress, go, tabs } from "./route.js";
import { openSearch, searchView } from "./search.js";
import { sidebarView } from "./sidebar.js";
import { currentGroup, drawWith, redraw, state, whyBlind } from "./state.js";
import { hasUnsaved } from "./storage.js";
import { themeDrawn } from "./theme.js";
import { showTitle } from "./unread.js";
import { hasUploads } from "./uploads.js";

/** @type {Record<string, () => Child>} those that show what members say */
const readings = { chat: chatView, live: liveView, calls: callsView, search: searchView };

function page() {
  const [group, { status, view }] = [currentGroup(), state];
  if (state.page && !status && !state.reason) return greeting("Starting", h("progress", { "aria-label": "Starting" }), h("p", {}, "The first time, this fetches about 3 MB."));
  if (view === "node") return nodeView();
  if (!group || !status) return status?.groups.length === 0 && welcomeView();
  if (view in readings) return whyBlind() ? blindView(group, status) : readings[view]();
  return view === "members" && membersView();
}

const signedOutView = () =>
  h("main", {}, greeting("This browser is not signed in",
    h("p", {}, "To sign in, open the console's address, which this prints on the node's machine:"),
    copyable("idrelay status")));

function appView() {
  const group = currentGroup();
  const look = [group ? `at-${state.view}` : "alone", state.connection !== "open" && "stale"];
  return [noticesView(), h("div.app", { class: look.filter(Boolean).join(" ") }, sidebarView(), h("main", {}, page()), group && meshView())];
}

/** Leaves a group that is gone, and gives a conversation its one address. @returns {boolean} whether it has moved */
function corrected() {
  const [first, address] = [state.status?.groups[0], feed.group === state.group && feed.channel === state.channel && feed.conversation?.address];
  if (state.settled && !currentGroup() && first) go({ group: first.id, channel: "general" }, { replace: true });
  else if (address && address !== state.channel) go({ channel: address }, { replace: true });
  else return false;
  return true;
}

function draw() {
  const refused = state.connection === "refused";
  if (refused && state.status) (state.status = null), ask();
  if (corrected()) return;
  const focused = document.activeElement;
  beforeDrawing();
  turnFeed(!!currentGroup() && !whyBlind());
  patch(document.body, [...(refused ? [signedOutView()] : appView()), ...dialogView()]);
  for (const drawn of [themeDrawn, composerDrawn, dialogDrawn, afterDrawing, channelsDrawn, previewsDrawn, mapDrawn, invitesDrawn, nodeDrawn, notificationsDrawn, showTitle]) drawn();
  focusDrawn(focused);
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (find("dialog[open]") || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "k" && currentGroup()) event.preventDefault(), openSearch();
    return;
  }
  if (event.key === "Escape") {
    if (target.matches("textarea")) find(".messages")?.focus();
    return clearSelection();
  }
  if (target.matches("input, textarea, select")) return;
  const view = tabs[Number(event.key) - 1];
  if (view) go({ view });
  if (event.key === "/") event.preventDefault(), go({ view: "chat" }), find(".composer textarea")?.focus();
}

/** @param {Backend} backend */
export function start(backend) {
  drawWith(draw);
  use(backend);
  // It draws at once, so that nothing of the last group is left to be clicked.
  followAddress((turned) => (turned && connect(), draw()));
  connect();
  addEventListener("keydown", shortcut);
  addEventListener("beforeunload", (event) => void ((hasUploads() || hasUnsaved("draft") || hasUnsaved("letter")) && event.preventDefault()));
  for (const type of ["resize", "focus", "blur"]) addEventListener(type, redraw);
  document.addEventListener("visibilitychange", notificationsDrawn);
  setInterval(redraw, 1000); // messages and invites expire without any news
}
