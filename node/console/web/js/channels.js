// The list of channels, and their settings.

import { call } from "./api.js";
import { ask, choice, field } from "./dialog.js";
import { h } from "./dom.js";
import { duration } from "./format.js";
import { iconButton } from "./parts.js";
import { currentChannel, go, linkTo, state } from "./state.js";

const day = 86_400_000;

const openChannel = () =>
  ask({
    title: "New channel",
    body: [field("Name", h("input", { name: "name", required: true, maxlength: "64", pattern: ".*[^#\\s].*", autocomplete: "off" }), "Others see it once it has a message.")],
    action: "Open",
    submit: async ({ name }) => go({ view: "chat", channel: name.trim().replace(/^#/, "") }),
  });

export function setChannel() {
  const now = currentChannel()?.keep_ms ?? 0;
  const times = [...new Set([0, day, 7 * day, 30 * day, 90 * day, now])];
  ask({
    title: `Settings of #${state.channel}`,
    body: [field("Messages are", choice("keep", times.map((ms) => [ms, ms ? `Live: kept for ${duration(ms)}` : "Durable: kept for ever"]), now), "Earlier messages stay as they are.")],
    action: "Save",
    submit: async ({ keep }) => void (await call("channel/set", { group: state.group, name: state.channel, mode: Number(keep) ? "live" : "durable", keep_ms: Number(keep) })),
  });
}

/** @param {{name: string, messages: number}} channel */
export const unreadIn = ({ name, messages }) => Math.max(0, messages - (state.seen.get(name) ?? 0));

/** @param {number} n */
export const counter = (n) => n > 0 && h("span.counter", {}, n > 99 ? "99+" : String(n));

export function channelsView() {
  // A channel that has had only live sessions has nothing to read.
  const listed = state.channels.filter((c) => c.last > 0 || c.mode === "live" || c.name === "general" || c.name === state.channel);
  const channels = currentChannel() ? listed : [...listed, { name: state.channel, messages: 0 }];
  return h("nav.channels", { "aria-label": "Channels" },
    h("h2", {}, "Channels"),
    channels.map((channel) =>
      h("a", { key: channel.name, href: linkTo({ view: "chat", channel: channel.name }), "aria-current": state.view === "chat" && channel.name === state.channel && "page" },
        h("span.hash", { "aria-hidden": "true" }, "#"), h("bdi", {}, channel.name || "(no name)"), counter(unreadIn(channel)))),
    iconButton("plus", "New channel", openChannel));
}
