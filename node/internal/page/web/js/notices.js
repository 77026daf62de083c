// The strips above the page: what is wrong now, and what has happened to this node since the user last looked.

/** @import {Child} from "./dom.js" */
import { h } from "./dom.js";
import { count } from "./format.js";
import { forgetGroup, leaveGroup } from "./groups.js";
import { button, iconButton } from "./parts.js";
import { saveWords } from "./recovery.js";
import { currentGroup, groupLabel, ownID, personOf, redraw, state, whyBlind } from "./state.js";
import { keep, ownKey, recall, recallAll } from "./storage.js";

/** @typedef {{group: string, text: string, mayLeave?: boolean}} Notice */

/** A group has one notice at most, which stays until it is dismissed. @param {Notice} notice */
export const announce = (notice) => void keep(ownKey("notice", notice.group), notice);

/** @type {Record<string, string>} */
const becoming = { founder: "now the founder of", admin: "now an admin of", member: "now a member of", waiting: "waiting for approval in", "": "no longer in" };

/** Whatever group the node turns out to be in, beyond these, comes from a join that the user has cancelled. @param {string[] | undefined} known */
export function expectJoin(known) {
  keep(ownKey("cancelled"), known);
  noteRoles();
}

export function noteRoles() {
  for (const group of state.status?.groups ?? []) {
    const [key, name] = [ownKey("role", group.id), `“${groupLabel(group)}”`];
    const before = recall(key);
    if (before !== group.role) keep(key, group.role);
    if (group.role && recall(ownKey("cancelled"))?.includes(group.id) === false) {
      keep(ownKey("cancelled"), undefined);
      announce({ group: group.id, text: `It was too late to cancel: this node has joined ${name}.`, mayLeave: true });
    } else if (before && before !== group.role && group.role in becoming) {
      announce({ group: group.id, text: `You are ${before === "admin" && group.role === "member" ? "no longer an admin of" : becoming[group.role]} ${name}.` });
    }
  }
}

/** @param {string} key @param {string} tone @param {string} text @param {...Child} actions */
const strip = (key, tone, text, ...actions) => h("div.banner", { key, class: tone }, h("span", {}, text), ...actions);

function trouble() {
  const group = currentGroup();
  if (["lost", "silent"].includes(state.connection)) {
    return strip("link", "warn", state.reason || "The node does not answer, so this page may be out of date. What you send goes when it is back.");
  }
  if (group && !group.role) {
    return strip("out", "warn", `This node is not a member of “${groupLabel(group)}”: it was removed, or holds only a copy. It gets nothing new.`, button("Delete its copy", () => forgetGroup(group)));
  }
  if (state.page && state.status?.caught) return strip("caught", "warn", "A bridge has sent forged or altered data. This browser refused it, and cut the bridge off.");
  if (state.page && group && state.mesh.peers.length > 0 && state.mesh.peers.every(({ path }) => path === "offline")) {
    return strip("alone", "warn", "No bridge answers. What you write is kept here, and goes when one does.");
  }
  if (group?.behind) return strip("behind", "warn", `Catching up: ${count(group.behind, "event")} to go`);
  const waits = personOf(ownID())?.waits ?? "waits for a key, which comes once a reader who has it is online";
  return !!group?.unopened && !whyBlind() && strip("unopened", "warn", `${count(group.unopened, "message")} cannot be read yet: this node ${waits}.`);
}

/** @param {Notice} notice */
function noticeView({ group: id, text, mayLeave }) {
  const group = state.status?.groups.find((other) => other.id === id);
  const dismiss = () => {
    keep(ownKey("notice", id), undefined);
    redraw();
  };
  if (group && !group.role && id === state.group) return null; // the lasting strip says it
  return strip(id, "good", text, mayLeave && group?.role && button("Leave", () => leaveGroup(group)), iconButton("close", "Dismiss", dismiss));
}

let wordsPutOff = false;

function wordsReminder() {
  const later = () => {
    wordsPutOff = true;
    redraw();
  };
  return state.status?.words_unsaved && !wordsPutOff && strip("words", "violet", "Save your recovery words.", button("Show them", saveWords), iconButton("close", "Later", later));
}

const updateNotice = () => state.outdated && strip("update", "good", "The page's server has a new version.", button("Reload", () => location.reload()));

export const noticesView = () => h("div.banners", { role: "status" }, trouble(), updateNotice(), recallAll(ownKey("notice")).map(noticeView), wordsReminder());
