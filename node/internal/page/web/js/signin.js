// Trades the secret in the address for a token of this browser's own.

import { browserName } from "./browser.js";
import { keep, recall } from "./storage.js";

/** @returns {string} */
export const token = () => recall("token") ?? "";

/** Takes the secret out of the address bar, unless the node or the browser cannot store the token. */
export async function signIn() {
  if (location.pathname.startsWith("/app/")) return;
  const response = await fetch(`sign-in?${new URLSearchParams({ name: browserName() })}`, { method: "POST", headers: { Authorization: `Bearer ${token()}` } });
  if (response.status === 403 || (response.ok && keep("token", await response.text()))) history.replaceState(null, "", `/app/${location.hash}`);
}
