// Choosing a group and a view. On a phone it is a bar at the top and tabs at the bottom.

import { channelsView, counter, unreadIn } from "./channels.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { addGroup } from "./groups.js";
import { icon } from "./icons.js";
import { openSessions } from "./live.js";
import { avatar, iconButton } from "./parts.js";
import { currentGroup, go, linkTo, ownID, state, whyBlind } from "./state.js";
import { switchTheme } from "./theme.js";

export const views = /** @type {const} */ (["chat", "map", "live", "calls", "members", "node"]);

function tabs() {
  /** @type {Record<string, number>} */
  const counts = {
    chat: state.view === "chat" ? 0 : state.channels.reduce((sum, channel) => sum + unreadIn(channel), 0),
    live: openSessions().length,
    calls: state.calls.length,
    node: state.status?.warnings.length ?? 0,
  };
  return h("nav.tabs", { "aria-label": "Views" }, views.map((view, i) =>
    (currentGroup() || view === "chat" || view === "node") &&
      h("a", { key: view, class: `to-${view}`, href: linkTo({ view }), title: `${sentence(view)} (${i + 1})`, "aria-current": view === state.view && "page" },
        icon(view), h("span.grow", {}, sentence(view)), counter(counts[view]))));
}

function groupPicker() {
  const groups = state.status?.groups ?? [];
  if (groups.length === 0) return h("strong.grow", {}, "idrelay");
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => go({ group: target.value, channel: "general" });
  // Keyed by the choice, since an option that the reader has picked ignores its attribute.
  return h("select.grow", { "aria-label": "Group", onchange }, groups.map(({ id, name }) => h("option", { key: `${id} ${state.group}`, value: id, selected: id === state.group }, name)));
}

export const sidebarView = () =>
  h("div.sidebar", {},
    h("header", {}, h("img", { src: "icon.svg", alt: "", width: "28", height: "28" }), groupPicker(), iconButton("plus", "Create or join a group", addGroup)),
    tabs(),
    currentGroup() && !whyBlind() && channelsView(),
    h("footer", {},
      state.status && avatar(ownID(), state.status.name),
      h("div.grow", {},
        h("bdi.name", {}, state.status?.name),
        h("span.reach", { class: state.connection === "open" ? "direct" : "offline" }, state.connection === "open" ? "Running" : "No answer")),
      iconButton("theme", "Switch between light and dark", switchTheme)));
