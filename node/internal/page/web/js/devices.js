// This person's devices, and the browsers that are signed in to this one.

/** @import {Browser, Device, Entry, Status} from "./types.js" */
import { call, Lost, stream } from "./api.js";
import { ask, field, tick } from "./dialog.js";
import { h } from "./dom.js";
import { ago, day, duration } from "./format.js";
import { badge, button } from "./parts.js";
import { checkWords, saveWords, thiefField, thiefHint, wordsField } from "./recovery.js";
import { state } from "./state.js";
import { ticketView } from "./ticket.js";
import { attempt } from "./toasts.js";

const linkDevice = () =>
  ask({
    title: "Link a device",
    body: [h("p", {}, "The other device becomes you in all your encrypted groups, and gets their whole history. Have it at hand before you go on.")],
    action: "Show the code",
    async submit(_, { signal, show }) {
      for await (const line of stream("device/link", { page: state.page }, { signal })) {
        if (!line.ticket) return { title: "The device is linked", body: [h("p", {}, h("bdi.name", {}, line.name), " is now you. If you do not know it, revoke it at once."), h("code", {}, line.id)], action: "Done" };
        const ticket = await ticketView(line);
        const terms = () => `Whoever uses it becomes you. It works once, for ${duration(line.expires_ms - Date.now())}, and only while this stays open.`;
        show({ title: "Scan this on your other device", body: () => [...ticket, h("p.muted", {}, terms())], action: "Waiting…" });
      }
    },
  });

/** Whether a device was linked by another, or through it. @param {Device | undefined} device @param {string} above @returns {boolean} */
function isBelow(device, above, depth = 0) {
  const parent = device?.parent;
  return !!parent && depth < 64 && (parent === above || isBelow(state.status?.devices.find(({ id }) => id === parent), above, depth + 1));
}

/** @param {Device} device */
const revoke = (device) =>
  attempt(async () => {
    const activity = /** @type {{name: string, last: Entry[]}[]} */ (await call("device/activity", { device: device.id }));
    const dependents = state.status?.devices.filter((other) => !other.this && !other.revoked && isBelow(other, device.id)) ?? [];
    const needsWords = !isBelow(device, state.status?.id ?? "");
    ask({
      title: `Revoke ${device.name}?`,
      body: [
        h("p", {}, "It keeps what it has read, and gets nothing more."),
        h("code", {}, device.id),
        dependents.length > 0 && h("fieldset", {}, h("legend", {}, "These were linked through it, and end too, unless you keep them"), dependents.map(({ id, name }) => tick("keep", ["Keep ", h("bdi", {}, name)], id))),
        activity.length > 0 && [h("p.muted", {}, thiefHint), ...activity.map(({ name, last }) => thiefField(`What it did last in ${name}`, last))],
        needsWords && wordsField("It takes your words, since this device did not link that one."),
      ],
      action: "Revoke",
      danger: true,
      submit: async ({ words }, { ticked }) => void (await call("device/revoke", { device: device.id, words, keep: ticked("keep"), before: ticked("before").filter(Boolean) })),
    });
  });

/** @param {Device} device */
const deviceRow = (device) =>
  h("li.row", { key: device.id },
    h("div.grow.summary", {}, h("div.line", {}, h("bdi.name", {}, device.name), device.this && badge("this device", "good"), !!device.revoked && badge("revoked", "bad")), h("code", {}, `…${device.id.slice(-6)}`)),
    !device.this && !device.revoked && button("Revoke", () => revoke(device), "quiet risky"));

/** @param {Status} status */
export function devicesView({ devices, words_unsaved }) {
  const active = devices.some((device) => device.this && !device.revoked);
  return devices.length > 0 && h("section.devices", {},
    h("h2", {}, "Your devices"),
    h("ul.card.rows", {},
      devices.map(deviceRow),
      active && h("li.row.actions", {}, button("Link a device", linkDevice), words_unsaved ? button("Save your recovery words", saveWords, "primary") : button("Check your recovery words", checkWords))));
}

/** @param {Status} status */
export const rename = ({ name }) =>
  ask({
    title: "Change your name",
    body: [field("Name", h("input", { name: "name", required: true, autocomplete: "off", value: name }), "Others see it in all your groups.")],
    action: "Save",
    submit: async (fields) => void (await call("rename", { name: fields.name.trim() })),
  });

/** @param {Browser} browser */
const signOut = ({ id, name }) =>
  ask({
    title: id === state.browser ? "Sign this browser out?" : `Sign out ${name || "that browser"}?`,
    body: [h("p", {}, "It loses its unsent drafts. The console's address changes too, and signing in again takes the new one, which `idrelay status` prints.")],
    action: "Sign out",
    danger: true,
    submit: async () => void (await call("browser/remove", { id }).catch((error) => (error instanceof Lost && id === state.browser) || Promise.reject(error))),
  });

/** @param {Status} status */
export const browsersView = ({ browsers }) =>
  browsers.length > 0 && h("section.browsers", {},
    h("h2", {}, "Browsers that are signed in"),
    h("ul.card.rows", {}, browsers.toSorted((a, b) => a.since_ms - b.since_ms).map((browser) =>
      h("li.row", { key: browser.id },
        h("div.grow.summary", {},
          h("div.line", {}, h("bdi.name", {}, browser.name || "A browser"), browser.id === state.browser && badge("this one", "good")),
          h("div.muted", {}, `Signed in: ${day(browser.since_ms)} · last connected ${ago(browser.seen_ms)}`)),
        button("Sign out", () => signOut(browser), "quiet risky")))));
