// The node itself: warnings and checks, devices, storage, groups and identity.

/** @import {Check, Group} from "./types.js" */
import { call } from "./api.js";
import { browsersView, devicesView, rename } from "./devices.js";
import { diskView } from "./disk.js";
import { h } from "./dom.js";
import { count, number, sentence, short, time } from "./format.js";
import { forgetGroup } from "./groups.js";
import { icon } from "./icons.js";
import { button, copyable, facts, heading } from "./parts.js";
import { groupLabel, redraw, state } from "./state.js";
import { attempt } from "./toasts.js";

const checkMs = 10_000;

/** @type {{all: Check[], at: number} | null} */
let checks = null;
let asked = 0;
let persisted = true;

async function runChecks() {
  asked = Date.now();
  persisted = !!(await navigator.storage?.persisted());
  checks = { all: await call("doctor", {}), at: Date.now() };
  redraw();
}

/** Checks run for as long as they are on the screen, and old ones are never shown as new. */
export function nodeDrawn() {
  if (state.view !== "node") [checks, asked] = [null, 0];
  else if (state.connection === "open" && Date.now() - asked > checkMs) runChecks().catch(() => (asked = 0));
}

/** @param {Group} group */
const groupRow = (group) =>
  h("li.row", { key: group.id },
    h("div.grow.summary", {},
      h("bdi.name", {}, groupLabel(group)),
      h("div.muted", {}, [
        group.encrypted ? "encrypted" : "open", group.role || "not a member", count(group.members, "member"), count(group.events, "event"),
        group.unopened && `${number(group.unopened)} unopened`, group.behind && `${number(group.behind)} to catch up`, group.waiting && `${number(group.waiting)} waiting`, group.forks && count(group.forks, "fork"),
      ].filter(Boolean).join(" · "))),
    group.role ? h("code", { title: "The digest is equal on two nodes exactly when they count the same events" }, short(group.digest)) : button("Delete its copy", () => forgetGroup(group), "quiet risky"));

/** @param {Check} check */
const checkRow = ({ name, ok, detail, remedy }) =>
  h("li.row.check", { class: ok ? "good" : "bad" },
    icon(ok ? "check" : "warning"),
    h("div.grow", {}, h("div", {}, h("strong", {}, `${sentence(name)}${ok ? "" : " failed"}: `), detail), remedy && h("div.muted", {}, sentence(remedy))));

/** @param {string[]} warnings */
function verdict(warnings) {
  const failed = checks?.all.filter((check) => !check.ok).length ?? 0;
  if (state.connection !== "open") return h("p.notice", {}, icon("warning"), "The node does not answer. This is what it said last.");
  if (failed) return h("p.notice.bad", {}, icon("warning"), `${count(failed, "check")} failed.`);
  return checks && warnings.length === 0 && (!state.page || persisted) && h("p.notice.good", {}, icon("check"), "No warnings.");
}

export function nodeView() {
  const { status } = state;
  if (!status) return [];
  const { id, name, addrs, privacy_relay, groups, warnings } = status;
  return [
    heading("This node", h("bdi", {}, name), button("Rename", () => rename(status)), button("Run checks", () => attempt(runChecks))),
    h("div.content", { key: "node" },
      verdict(warnings),
      warnings.map((warning) => h("p.notice", { key: "warning" }, icon("warning"), h("span", {}, sentence(warning)))),
      state.page && !persisted && h("p.notice", {}, icon("warning"), "The browser may clear this page's keys and history when it is short of room. Adding the page to the home screen makes that less likely."),
      devicesView(status),
      checks && h("section.checks", {}, h("h2", {}, `Checks, as of ${time(checks.at)}`), h("ul.card.rows", {}, checks.all.map(checkRow))),
      diskView(status),
      groups.length > 0 && h("section.groups", {}, h("h2", {}, "Groups"), h("ul.card.rows", {}, groups.map(groupRow))),
      browsersView(status),
      h("section", {}, h("h2", {}, "Identity"), h("div.card.padded", {}, facts([
        ["ID", copyable(id)],
        state.page ? ["Runs in", `This browser, from ${state.page}`] : privacy_relay ? ["Privacy relay", copyable(privacy_relay)] : ["Addresses", addrs?.length ? addrs.map(copyable) : "None: this node only dials out."],
      ])))),
  ];
}
