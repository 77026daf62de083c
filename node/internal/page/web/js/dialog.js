// One modal form at a time.

/** @import {Act} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { actIn } from "./api.js";
import { find, h } from "./dom.js";
import { button, iconButton } from "./parts.js";
import { redraw, state } from "./state.js";
import { explain, toastsView } from "./toasts.js";

/**
 * @typedef {object} Task
 * @property {string} group the one that the form was opened in
 * @property {Act} act calls in that group
 * @property {(share: number) => void} progress
 * @property {AbortSignal} signal tells that the form has been closed
 * @property {(name: string) => string[]} ticked the values of the checkboxes that share a name
 * @property {(form: Form) => void} show changes what is shown while the task goes on
 *
 * @typedef {object} Form
 * @property {string} title
 * @property {Child[] | (() => Child[])} body a function is asked again at each drawing
 * @property {string} action the label of the button that submits
 * @property {boolean} [danger]
 * @property {(fields: Record<string, string>, task: Task) => Promise<Form | void>} [submit] may return the form that follows
 */

/** @type {{form: Form, group: string, busy: boolean, share: number, error: string, task: AbortController} | null} */
let open = null;

/** @param {Form | void} form @param {string} [group] */
export function ask(form, group = state.group) {
  open?.task.abort();
  open = form ? { form, group, busy: false, share: 0, error: "", task: new AbortController() } : null;
  redraw();
}

// Back and Forward change what is behind a form, so it must not stay to be confirmed.
addEventListener("popstate", () => open?.busy || ask());

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** @param {string} name @param {[string | number, string][]} options @param {string | number} chosen */
export const choice = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) => h("option", { value: String(value), selected: value === chosen }, label)));

/** @param {string} name @param {Child} label @param {string} [value] */
export const tick = (name, label, value = "on") => h("label.tick", { key: value }, h("input", { type: "checkbox", name, value }), h("span", {}, label));

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function submit(event) {
  event.preventDefault();
  const asked = open;
  if (!asked || asked.busy) return;
  const change = (/** @type {object} */ changes) => {
    Object.assign(asked, changes);
    redraw();
  };
  change({ busy: true, error: "" });
  const [data, { form }] = [new FormData(event.target), asked];
  try {
    const next = await form.submit?.(/** @type {Record<string, string>} */ (Object.fromEntries(data)), {
      group: asked.group,
      act: actIn(asked.group),
      signal: asked.task.signal,
      progress: (share) => change({ share }),
      ticked: (name) => data.getAll(name).map(String),
      show: (shown) => change({ form: { ...shown, submit: form.submit } }),
    });
    if (open === asked) ask(next, asked.group);
  } catch (error) {
    change({ form, busy: false, error: explain(error) });
  }
}

/** A modal dialog is above all else, so while one is open the toasts are in it. */
export function dialogView() {
  const form = open?.form;
  return [
    h("dialog", { oncancel: () => ask(), "aria-label": form?.title },
      open && form && h("form", { onsubmit: submit, key: form.title },
        h("h2", {}, form.title),
        ...(typeof form.body === "function" ? form.body() : form.body),
        open.busy && h("progress", { value: open.share || null, "aria-label": "Progress" }),
        open.error && h("p.notice.bad", { role: "alert" }, open.error),
        h("footer", {},
          form.submit && button("Cancel", () => ask()),
          h("button.button", { class: form.danger ? "danger" : "primary", "aria-disabled": open.busy && "true" }, form.action)),
        iconButton("close", "Close", () => ask())),
      open && toastsView()),
    ...(open ? [] : [toastsView()]),
  ];
}

export function dialogDrawn() {
  const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
  if (open && !dialog.open) dialog.showModal();
  else if (!open && dialog.open) dialog.close();
  else if (open && (document.activeElement === dialog || !dialog.contains(document.activeElement))) find("dialog :is(input, select, textarea, button)")?.focus();
}
