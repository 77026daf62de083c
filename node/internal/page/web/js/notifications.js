// The system's notifications of new messages.

/** @import {Arrival} from "./types.js" */
import { iconButton } from "./parts.js";
import { go } from "./route.js";
import { groupLabel, isAttentive, state } from "./state.js";
import { keep, recall } from "./storage.js";
import { attempt } from "./toasts.js";

const offered = isSecureContext && "Notification" in window;
const isOn = () => offered && Notification.permission === "granted" && !recall("muted");

/** @param {string} group @param {string} address */
const lockName = (group, address) => `reading ${group} ${address}`;

let held = { name: "", release: new AbortController() };

/** The tab that shows a conversation holds a lock, by which the others know to keep quiet about it. */
export function notificationsDrawn() {
  const name = isOn() && isAttentive() && state.view === "chat" ? lockName(state.group, state.channel) : "";
  if (name === held.name) return;
  held.release.abort();
  const { signal } = (held = { name, release: new AbortController() }).release;
  if (name) navigator.locks.request(name, { mode: "shared" }, () => signal.aborted || new Promise((resolve) => (signal.onabort = resolve)));
}

/** @param {Arrival} arrival */
export async function notify({ group, address, title, to, byline, text }) {
  if (!isOn() || (await navigator.locks.query()).held?.some((lock) => lock.name === lockName(group, address))) return;
  const where = [!to && `#${title}`, groupLabel(state.status?.groups.find(({ id }) => id === group))].filter(Boolean).join(" · ");
  try {
    // One tag for a conversation, so that neither a burst nor several tabs make a pile.
    const shown = new Notification(`${byline} · ${where}`, { body: text, tag: `${group} ${address}`, icon: "icon.svg" });
    shown.onclick = () => {
      focus();
      go({ view: "chat", group, channel: address });
      shown.close();
    };
  } catch {
    // Some phones' browsers offer the constructor, and refuse it.
  }
}

const toggle = () =>
  attempt(async () => {
    keep("muted", isOn() || undefined);
    if (recall("muted")) return "Notifications are off";
    if ((await Notification.requestPermission()) !== "granted") throw new Error("The browser blocks this page's notifications. Allow them in its settings for the site.");
    return "Notifications are on while a tab is open";
  });

export const notificationsButton = () => offered && iconButton(isOn() ? "bell" : "muted", `Turn notifications ${isOn() ? "off" : "on"}`, toggle);
