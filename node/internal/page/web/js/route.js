// Where the page is: the address bar's fragment names a view, a group and a conversation.

import { groupState, state } from "./state.js";

export const tabs = /** @type {const} */ (["chat", "map", "live", "calls", "members", "node"]);

/** @typedef {{view?: string, group?: string, channel?: string}} Destination */

/** @type {(turned: boolean) => void} */
let arrived = () => {};

/** @param {Destination} to */
export const linkTo = (to) => `#${new URLSearchParams({ view: state.view, group: state.group, channel: state.channel, ...to })}`;

function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const [group, channel] = [place.get("group") ?? "", place.get("channel") || "general"];
  const turned = group !== state.group;
  if (channel !== state.channel) state.traced = null;
  Object.assign(state, { group, channel, view: [...tabs, "search"].find((view) => view === place.get("view")) ?? "chat" }, turned && groupState());
  arrived(turned);
}

/** @param {Destination} to @param {{replace?: boolean}} [how] */
export function go(to, { replace } = {}) {
  history[replace || linkTo(to) === linkTo({}) ? "replaceState" : "pushState"](null, "", linkTo(to));
  route();
}

/** @param {(turned: boolean) => void} listener hears whether the group has changed */
export function followAddress(listener) {
  arrived = listener;
  addEventListener("popstate", route);
  route();
}
