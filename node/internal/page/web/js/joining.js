// Joining by a ticket, and what a browser's user must know before that.

/** @import {Form, Task} from "./dialog.js" */
import { call } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { enter } from "./groups.js";
import { expectJoin } from "./notices.js";
import { state } from "./state.js";
import { explain, toast } from "./toasts.js";

/** The node searches no further, and says so if there is more. */
const maxTicketText = 64 << 10;

/** Shown wherever a browser is about to be given keys. */
export const trustNotice = () =>
  !!state.page && h("p.notice", {}, h("span", {},
    "This page comes from ", h("strong", {}, location.host), ". Whoever serves it could serve other code, now or later, and so read your messages and write as you.",
    !isSecureContext && " It came without TLS, so anyone on the network could too."));

/** Asks the browser not to clear the keys and the history when it is short of room. */
export const askToPersist = () => void (state.page && navigator.storage?.persist().catch(() => {}));

/** @param {string} ticket @param {Task} task */
async function join(ticket, task) {
  const known = state.status?.groups.filter(({ role }) => role).map(({ id }) => id);
  expectJoin(undefined);
  askToPersist();
  try {
    const [joined] = await call("join", { ticket }, task);
    history.replaceState(null, ""); // where a link's ticket waits
    enter(joined);
    if (joined.linked_as) toast(`This node is now a device of ${joined.linked_as}`);
  } catch (error) {
    if (task.signal.aborted) expectJoin(known); // once admitted, the node goes on catching up
    throw error;
  }
}

/** @param {string} ticket @returns {Promise<Form | void>} */
async function agreement(ticket) {
  const [{ group, encrypted, device, joined, named }] = await call("ticket", { ticket });
  if (joined && !device) {
    call("join", { ticket }).catch(() => {}); // uses nothing up, and finds a bridge that has moved
    history.replaceState(null, "");
    return enter({ id: group });
  }
  return {
    title: device ? "Make this browser a device of yours" : "Join a group",
    body: [
      h("p", {}, device
        ? "It becomes the person whose device shows this code, in all their encrypted groups. Go on only if that is you."
        : `This browser becomes a member, with keys of its own. ${encrypted ? "The group is encrypted, so its bridges cannot read." : "The group is open, so every member reads everything, a bridge too."}`),
      !device && !named && field("Your name", h("input", { name: "name", required: true, autocomplete: "given-name" }), "The others see it."),
      trustNotice(),
    ],
    action: device ? "Link" : "Join",
    async submit({ name }, task) {
      if (name) await call("rename", { name: name.trim() });
      await join(ticket, task);
    },
  };
}

/** @param {string} ticket from the link that opened the page */
export const offerJoin = (ticket) =>
  agreement(ticket.slice(0, maxTicketText + 1)).then(ask, (error) => ask({ title: "This link does not work", body: [h("p", {}, explain(error))], action: "Close" }));

export const joinGroup = () =>
  ask({
    title: "Join a group",
    body: [
      field(state.page ? "Link or ticket" : "Ticket", h("textarea.mono", { name: "ticket", required: true, rows: "5", spellcheck: "false", placeholder: "idr…" }),
        "An invite from the group's founder or an admin, or the line from “Link a device” on a device of your own. Never use someone else's link."),
    ],
    action: state.page ? "Next" : "Join",
    submit: ({ ticket }, task) => (state.page ? agreement : join)(ticket.slice(0, maxTicketText + 1), task),
  });
