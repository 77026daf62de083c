// Opens the link that brought the user here. Nothing happens with its ticket before the user agrees.

import { whenOpen } from "../api.js";
import { offerJoin } from "../joining.js";

/** Takes the ticket out of the address bar, where it would be bookmarked and shared, but keeps it for a reload. */
async function takeTicket() {
  const fragment = location.hash.slice(1);
  const arrived = fragment !== "" && !fragment.startsWith("view=");
  const ticket = arrived ? decodeURIComponent(fragment.replace(/%(?![0-7][0-9a-f])/gi, "")) : history.state?.ticket;
  if (!ticket) return;
  history.replaceState({ ticket }, "", location.pathname);
  await whenOpen();
  offerJoin(ticket);
}

export function followLinks() {
  addEventListener("hashchange", takeTicket);
  takeTicket();
}
