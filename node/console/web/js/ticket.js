// A ticket, as a code to scan and a line to copy.

import { call } from "./api.js";
import { h } from "./dom.js";
import { copyable } from "./parts.js";

/** @param {boolean[][]} rows */
function qr(rows) {
  const d = rows.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return h("svg.qr", { viewBox: `0 0 ${rows.length} ${rows.length}`, role: "img", "aria-label": "The ticket as a QR code" }, h("path", { d }));
}

/** @param {string} ticket */
export async function ticketView(ticket) {
  const [code] = await call("qr", { ticket }).catch(() => []); // a ticket too long for a code is still good
  return [code && qr(code.rows), h("p", {}, "Run this on the other device, or paste it into “Join a group” in its console."), copyable(`idrelay join ${ticket}`)];
}
