// Searching all of a group's conversations.

/** @import {Excerpt} from "./types.js" */
import { actIn } from "./api.js";
import { h } from "./dom.js";
import { hasExpired } from "./feed.js";
import { focusOn } from "./focus.js";
import { count, day, time } from "./format.js";
import { button, empty, heading } from "./parts.js";
import { titleAt } from "./places.js";
import { toMessage } from "./reading.js";
import { go } from "./route.js";
import { redraw, state } from "./state.js";
import { explain } from "./toasts.js";

const maxFound = 1000;

const blank = (text = "") => ({ group: state.group, text, found: /** @type {Excerpt[]} */ ([]), before: "", busy: false, error: "", task: new AbortController() });
let last = blank();

export function openSearch() {
  focusOn(".search input");
  go({ view: "search" });
}

/** @param {typeof last} search */
async function findMore(search) {
  Object.assign(search, { busy: true, error: "" });
  redraw();
  try {
    for (const had = search.found.length; ; ) {
      const [{ found, before = "" }] = await actIn(search.group)("search", { text: search.text, before: search.before }, { signal: search.task.signal });
      Object.assign(search, { found: [...search.found, ...found], before });
      if (!before || search.found.length > had) break;
    }
  } catch (error) {
    search.error = explain(error);
  }
  search.busy = false;
  redraw();
}

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
function submit(event) {
  event.preventDefault();
  last.task.abort();
  last = blank(String(new FormData(event.target).get("text")).trim());
  if (last.text) findMore(last);
}

/** @param {string} text */
function marked(text) {
  const at = text.search(new RegExp(last.text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu"));
  return at < 0 ? text : [text.slice(0, at), h("mark", {}, text.slice(at, at + last.text.length)), text.slice(at + last.text.length)];
}

/** @param {Excerpt} hit */
const hitView = (hit) =>
  h("li", { key: hit.id }, h("button.hit", { type: "button", onclick: () => toMessage(hit) },
    h("span.muted", {}, h("bdi.name", {}, hit.byline), hit.to ? [" to ", h("bdi", {}, hit.to)] : [" in ", h("bdi", {}, titleAt(hit))], ` · ${day(hit.time_ms)}, ${time(hit.time_ms)}`),
    h("span.text", {}, marked(hit.text))));

export function searchView() {
  if (last.group !== state.group) last = blank();
  const { text, before, busy, error } = last;
  const found = last.found.filter((hit) => !hasExpired(hit));
  return [
    heading("Search", "In every conversation that you can read, newest first"),
    h("div.content.search", { key: `search ${state.group}` },
      h("form.pair", { role: "search", onsubmit: submit },
        h("input.grow", { name: "text", type: "search", value: text, maxlength: "1000", autocomplete: "off", "aria-label": "Text to find" }), h("button.button.primary", {}, "Search")),
      h("p.muted", { role: "status" }, busy ? "Searching…" : found.length > 0 && `${count(found.length, "message")}${before ? " so far" : ""}`),
      error && h("p.notice.bad", { role: "alert" }, error),
      found.length > 0 && h("ul.card.rows", {}, found.map(hitView)),
      before && !busy && (found.length < maxFound ? button("Look further back", () => findMore(last)) : h("p.muted", {}, "There are more. Search for a longer text.")),
      text && !busy && !error && found.length === 0 && empty("search", "Nothing found", "Letter case does not matter, but accents and the order of words do.")),
  ];
}
