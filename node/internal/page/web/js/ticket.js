// A ticket, as a code to scan and a line to copy.

import { call } from "./api.js";
import { h } from "./dom.js";
import { copyable } from "./parts.js";
import { nameOf } from "./state.js";

/** @param {boolean[][]} rows */
function qr(rows) {
  const d = rows.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return h("svg.qr", { viewBox: `0 0 ${rows.length} ${rows.length}`, role: "img", "aria-label": "The ticket as a QR code" }, h("path", { d }));
}

/** @param {{ticket: string, url?: string, page_of?: string}} made */
export async function ticketView({ ticket, url, page_of }) {
  const [code] = await call("qr", { ticket: url ?? ticket }).catch(() => []); // a ticket too long for a code is still good
  return [
    code && qr(code.rows),
    url && h("p", {}, "Scan it with a phone, or open this link. ", page_of && h("span", {}, "Its page comes from ", h("bdi.name", {}, nameOf(page_of)), ", who could serve other code.")),
    url && copyable(url),
    h("p", {}, url ? "Or run this where idrelay is installed." : "Run this on the other device, or paste it into “Join a group” in its console."),
    copyable(`idrelay join ${ticket}`),
  ];
}
