// Trades the secret in the address for a token of this browser's own.

import { keep, recall } from "./storage.js";

/** @returns {string} */
export const token = () => recall("token") ?? "";

/** @param {[RegExp, string][]} known */
const claimed = (known) => known.find(([pattern]) => pattern.test(navigator.userAgent))?.[1];

function browserName() {
  const browser = claimed([[/Firefox|FxiOS/, "Firefox"], [/Edg/, "Edge"], [/Chrom|CriOS/, "Chrome"], [/Safari/, "Safari"]]) ?? "A browser";
  const system = claimed([[/Android/, "Android"], [/iPhone|iPad/, "iOS"], [/Windows/, "Windows"], [/Mac/, "macOS"], [/Linux/, "Linux"]]);
  return system ? `${browser} on ${system}` : browser;
}

/** Takes the secret out of the address bar, unless the node or the browser cannot store the token. */
export async function signIn() {
  if (location.pathname.startsWith("/app/")) return;
  const response = await fetch(`sign-in?${new URLSearchParams({ name: browserName() })}`, { method: "POST", headers: { Authorization: `Bearer ${token()}` } });
  if (response.status === 403 || (response.ok && keep("token", await response.text()))) history.replaceState(null, "", `/app/${location.hash}`);
}
