// Choosing a group and a view. On a phone it is a bar at the top and tabs at the bottom.

import { channelsView } from "./channels.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { addGroup } from "./groups.js";
import { icon } from "./icons.js";
import { openSessions } from "./live.js";
import { notificationsButton } from "./notifications.js";
import { avatar, iconButton } from "./parts.js";
import { go, linkTo, tabs } from "./route.js";
import { currentGroup, groupLabel, ownID, state, whyBlind } from "./state.js";
import { switchTheme } from "./theme.js";
import { capped, counter, unreadElsewhere, unreadOf } from "./unread.js";

function tabsView() {
  /** @type {Record<string, ReturnType<typeof counter>>} */
  const counters = {
    chat: counter(state.view === "chat" ? 0 : unreadOf(state.group)),
    live: counter(openSessions().length, "open"),
    calls: counter(state.calls.length, "going on"),
    members: counter(state.mesh.people.filter((person) => person.role === "waiting").length, "waiting"),
    node: counter(state.status?.warnings.length ?? 0, "warnings"),
  };
  return h("nav.tabs", { "aria-label": "Views" }, tabs.map((view, i) =>
    (currentGroup() || view === "chat" || view === "node") &&
      h("a", { key: view, class: `to-${view}`, href: linkTo({ view }), title: `${sentence(view)} (${i + 1})`, "aria-current": view === state.view && "page" },
        icon(view), h("span.grow", {}, sentence(view)), counters[view])));
}

function groupPicker() {
  const groups = state.status?.groups ?? [];
  if (groups.length === 0) return h("strong.grow", {}, "idrelay");
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => go({ group: target.value, channel: "general" });
  const note = (/** @type {string} */ id) => (id !== state.group && unreadOf(id) > 0 ? ` · ${capped(unreadOf(id))} unread` : "");
  // Keyed by the choice, since an option that the reader has picked ignores its attribute.
  return h("select.grow", { "aria-label": "Group", title: groupLabel(currentGroup()), onchange }, groups.map((group) =>
    h("option", { key: `${group.id} ${state.group}`, value: group.id, selected: group.id === state.group }, groupLabel(group) + note(group.id))));
}

export const sidebarView = () =>
  h("div.sidebar", {},
    h("header", {},
      h("img", { src: "icon.svg", alt: "", width: "28", height: "28" }), groupPicker(), counter(unreadElsewhere(), "unread in other groups"), iconButton("plus", "Create or join a group", addGroup)),
    tabsView(),
    currentGroup() && !whyBlind() && channelsView(),
    h("footer", {},
      state.status && avatar(ownID(), state.status.name),
      h("div.grow", {},
        h("bdi.name", {}, state.status?.name),
        h("span.reach", { class: state.connection === "open" ? "direct" : "offline" }, state.connection === "open" ? "Running" : state.connection === "connecting" ? "Starting" : "No answer")),
      notificationsButton(),
      iconButton("theme", "Switch between light and dark", switchTheme)));
