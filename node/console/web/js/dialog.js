// One modal form at a time.

/** @import {Child} from "./dom.js" */
import { find, h } from "./dom.js";
import { button, iconButton } from "./parts.js";
import { redraw } from "./state.js";
import { explain } from "./toasts.js";

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {Child[]} body
 * @property {string} action the label of the button that submits
 * @property {boolean} [danger]
 * @property {(fields: Record<string, string>, task: {progress: (share: number) => void, signal: AbortSignal}) => Promise<Form | void>} [submit]
 *   may return the form that follows
 */

/** @type {{form: Form, busy: boolean, share: number, error: string, task: AbortController} | null} */
let open = null;

/** @param {Form | void} form */
export function ask(form) {
  open?.task.abort();
  open = form ? { form, busy: false, share: 0, error: "", task: new AbortController() } : null;
  redraw();
}

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** @param {string} name @param {[string | number, string][]} options @param {string | number} chosen */
export const choice = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) => h("option", { value: String(value), selected: value === chosen }, label)));

/** @param {SubmitEvent & {target: HTMLFormElement}} event */
async function submit(event) {
  event.preventDefault();
  const asked = open;
  if (!asked || asked.busy) return;
  Object.assign(asked, { busy: true, error: "" });
  redraw();
  const fields = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(event.target)));
  const progress = (/** @type {number} */ share) => {
    asked.share = share;
    redraw();
  };
  try {
    const next = await asked.form.submit?.(fields, { progress, signal: asked.task.signal });
    if (open === asked) ask(next);
  } catch (error) {
    Object.assign(asked, { busy: false, error: explain(error) });
    redraw();
  }
}

export function dialogView() {
  const form = open?.form;
  return h("dialog", { oncancel: () => ask(), "aria-label": form?.title },
    open && form && h("form", { onsubmit: submit, key: form.title },
      h("h2", {}, form.title),
      ...form.body,
      open.busy && h("progress", { value: open.share || null }),
      open.error && h("p.notice.bad", { role: "alert" }, open.error),
      h("footer", {},
        form.submit && button("Cancel", () => ask()),
        h("button.button", { class: form.danger ? "danger" : "primary", "aria-disabled": open.busy && "true" }, form.action)),
      iconButton("close", "Close", () => ask())));
}

export function dialogDrawn() {
  const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
  if (open && !dialog.open) dialog.showModal();
  else if (!open && dialog.open) dialog.close();
  else if (open && !dialog.contains(document.activeElement)) find("dialog button")?.focus();
}
