// Puts the page together, and follows the address bar and the keyboard.

/** @import {Child} from "./dom.js" */
import { callsView } from "./calls.js";
import { chatDrawn, chatView } from "./chat.js";
import { connect } from "./connection.js";
import { dialogDrawn, dialogView } from "./dialog.js";
import { find, h, patch } from "./dom.js";
import { count } from "./format.js";
import { welcomeView } from "./groups.js";
import { liveView } from "./live.js";
import { mapDrawn } from "./map.js";
import { membersView } from "./members.js";
import { clearSelection, meshView } from "./mesh.js";
import { nodeView } from "./node.js";
import { empty } from "./parts.js";
import { sidebarView, views } from "./sidebar.js";
import { currentGroup, drawWith, go, groupState, linkTo, ownID, personOf, redraw, state, whyBlind } from "./state.js";
import { toastsView } from "./toasts.js";

/** @type {Record<string, () => Child>} */
const pages = { chat: chatView, live: liveView, calls: callsView, members: membersView };

function banner() {
  if (state.connection === "lost") return "The node does not answer. Trying again…";
  if (state.connection === "refused") return "The node has restarted, and its console has a new address. Open the one that `idrelay status` prints.";
  const { behind = 0, unopened = 0 } = currentGroup() ?? {};
  if (behind) return `Catching up: ${count(behind, "event")} to go`;
  if (!unopened || whyBlind()) return "";
  return `${count(unopened, "message")} cannot be read yet: this node ${personOf(ownID())?.waits ?? "waits for a key, which comes once a reader who has it is online"}.`;
}

function page() {
  if (state.view === "node") return nodeView();
  if (whyBlind() && ["chat", "live", "calls"].includes(state.view)) return h("div.content", { key: "blind" }, empty("lock", "Encrypted", whyBlind()));
  if (currentGroup()) return pages[state.view]?.();
  return state.status?.groups.length === 0 && welcomeView();
}

function draw() {
  const group = currentGroup();
  const first = state.status?.groups[0];
  if (!group && first) location.replace(linkTo({ group: first.id, channel: "general" }));
  document.title = [group?.name, state.status?.name, "idrelay"].filter(Boolean).join(" · ");
  patch(document.body, [
    h("div.banner", { role: "status" }, banner()),
    h("div.app", { class: group ? `at-${state.view}` : "alone" }, sidebarView(), h("main", {}, page()), group && meshView()),
    dialogView(),
    toastsView(),
  ]);
  chatDrawn();
  mapDrawn();
  dialogDrawn();
}

function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const group = place.get("group") ?? "";
  const channel = (place.get("channel") ?? "general").normalize();
  if (channel !== state.channel) state.traced = null;
  Object.assign(state, { channel, view: views.find((view) => view === place.get("view")) ?? "chat" });
  if (group !== state.group || state.connection === "connecting") {
    Object.assign(state, { group }, groupState());
    connect();
  }
  redraw();
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || find("dialog[open]")) return;
  if (event.key === "Escape") {
    if (target.matches("textarea")) target.blur();
    return clearSelection();
  }
  if (target.matches("input, textarea, select")) return;
  const view = views[Number(event.key) - 1];
  if (view) go({ view });
  if (event.key === "/") {
    event.preventDefault();
    find(".composer textarea")?.focus();
  }
}

drawWith(draw);
addEventListener("hashchange", route);
addEventListener("keydown", shortcut);
addEventListener("resize", redraw);
setInterval(redraw, 1000); // messages and invites expire without any news
route();
