// Saving the recovery words, and recovering with them.

/** @import {Form} from "./dialog.js" */
/** @import {Entry, Recovered} from "./types.js" */
import { call } from "./api.js";
import { ask, choice, field, tick } from "./dialog.js";
import { h } from "./dom.js";
import { day, sentence, time } from "./format.js";
import { enter } from "./groups.js";
import { askToPersist, trustNotice } from "./joining.js";
import { expectJoin } from "./notices.js";
import { state } from "./state.js";
import { attempt, toast } from "./toasts.js";

/** Spelling checkers and autofill would keep the words, or send them away. @param {string} [hint] @param {boolean} [required] */
export const wordsField = (hint = "Letter case, spacing and numbering do not matter.", required = true) =>
  field("Recovery words", h("textarea.mono", { name: "words", required, rows: "3", spellcheck: "false", autocomplete: "off", autocapitalize: "off", autocorrect: "off" }), hint);

/** @returns {Form} */
const confirmation = () => ({
  title: "Type your words",
  body: [h("p", {}, state.status?.words_unsaved ? "Type them from your copy. If they match, this node wipes them, and can never show them again." : "Type them from your copy, to check it."), wordsField()],
  action: "Confirm",
  async submit({ words }) {
    await call("recovery/confirm", { words });
    toast("Your copy is right. Keep it safe.");
  },
});

export const checkWords = () => ask(confirmation());

/** A recovery starts from the address of a member that is online. */
const addressHint = () =>
  h("p.muted", {}, state.page ? `Beside them, note the address of a bridge: ${state.mesh.peers.find((peer) => peer.web_url)?.web_url ?? state.page}` : "Beside them, note the address of a member that is always on, such as a bridge. Its console shows that under Node.");

export const saveWords = () =>
  attempt(async () => {
    const [{ words }] = /** @type {{words: string}[]} */ (await call("recovery/show", {}));
    ask({
      title: "Your recovery words",
      body: [
        h("p", {}, "Write them on paper. They bring you back if you lose every device. Whoever has them can be you, and they can never be changed."),
        h("ol.words", { translate: "no" }, words.split(" ").map((word) => h("li", {}, word))),
        addressHint(),
      ],
      action: "I have written them down",
      submit: async () => confirmation(),
    });
  });

/** Offers a device's last events, for the user to pick the first that was not theirs. @param {string} label @param {Entry[]} last */
export const thiefField = (label, last) =>
  field(label, choice("before", [
    ["", "It was all me"],
    ...last.map((entry) => /** @type {[string, string]} */ ([entry.id, `${day(entry.time_ms)} ${time(entry.time_ms)}: ${(entry.summary || entry.text || entry.kind).slice(0, 60)}`])),
  ], ""));

export const thiefHint = "If a thief has used it, pick the first thing that was not you. That is void, with all that came after it. Times are the device's own claim.";

/** @param {{address: string, words: string}} secrets @param {Recovered[]} groups @returns {Form} */
function recovered(secrets, groups) {
  const devices = groups.flatMap((group) => group.devices.filter((device) => !device.other_person && device.last.length > 0).map((device) => ({ ...device, group: group.name })));
  return {
    title: "You are back",
    body: [
      ...groups.map(({ name, role, warning }) => h("p.notice", { class: warning ? "warn" : "good" }, h("span", {}, h("bdi.name", {}, name), `: ${[role && `your role is ${role}`, warning].filter(Boolean).join("; ")}.`))),
      devices.length > 0 && [h("p", {}, `This is what your other devices did last. ${thiefHint}`), ...devices.map(({ name, group, last }) => thiefField(`${name}, in ${group}`, last))],
      devices.some((device) => !device.revoked) && tick("revoke", "Revoke all my other devices"),
    ],
    action: "Done",
    submit: devices.length === 0 ? undefined : async ({ revoke }, task) => {
      const before = task.ticked("before").filter(Boolean);
      if (!revoke && before.length === 0) return;
      const again = /** @type {Recovered[]} */ (await call("recover", { ...secrets, before, revoke_others: !!revoke }, task));
      const warnings = again.flatMap(({ name, warning }) => (warning ? [`${name}: ${warning}`] : []));
      toast(sentence(warnings.join("; ")) || "Revoked", warnings.length > 0);
    },
  };
}

export const recover = () =>
  ask({
    title: "Recover with your words",
    body: [
      field("Address of a member that is online",
        h("input.mono", { name: "address", required: true, spellcheck: "false", autocomplete: "off", autocapitalize: "off", value: state.page, placeholder: state.page || "/ip4/…/p2p/12D3KooW…" }),
        state.page ? "The address that you noted with the words. If this page is a copy on another host, it is not this one." : "A bridge will do. Its console shows its addresses under Node."),
      wordsField("This node does not store them."),
      trustNotice(),
    ],
    action: "Recover",
    async submit({ address, words }, task) {
      const [secrets, known] = [{ address: address.trim(), words }, state.status?.groups.filter(({ role }) => role).map(({ id }) => id)];
      expectJoin(undefined);
      askToPersist();
      const groups = await call("recover", secrets, task).catch((error) => {
        if (task.signal.aborted) expectJoin(known);
        throw error;
      });
      enter(groups[0]);
      return recovered(secrets, groups);
    },
  });
