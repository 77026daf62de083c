// Has the browser keep the page for when there is no network.

import { whenOpen } from "../api.js";
import { redraw, state } from "../state.js";
import { ownScript } from "./scripts.js";

export async function keepForOffline() {
  await whenOpen(); // so that the program is fetched once
  const workers = navigator.serviceWorker;
  if (!workers) return;
  if (workers.controller) workers.oncontrollerchange = () => ((state.outdated = true), redraw());
  await workers.register(ownScript("offline.js")).catch(() => {}); // the page still works while there is a network
}
