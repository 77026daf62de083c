// A message's file: saving it, and its preview if it is a raster image.

/** @import {Entry} from "./types.js" */
import { act, Lost } from "./api.js";
import { h } from "./dom.js";
import { bytes } from "./format.js";
import { icon } from "./icons.js";
import { redraw, state } from "./state.js";
import { attempt } from "./toasts.js";

const maxPreviewBytes = 10 << 20;
const maxPreviews = 48;
const maxLoading = 2;
const retryMs = 30_000;

/** @type {Map<string, number>} how far each file on its way to this node has come */
const fetching = new Map();
/** @type {Map<string, {url?: string, retry: number}>} by message, the oldest first */
const previews = new Map();
let loading = 0;

/** @param {string} blob @param {string} fileName */
async function download(blob, fileName) {
  if (fetching.has(blob)) return;
  const progress = (/** @type {number} */ share) => {
    fetching.set(blob, share);
    redraw();
  };
  progress(0);
  await attempt(async () => {
    const [{ link, name }] = await act("download", { blob, name: fileName.slice(-255) }, { progress }).finally(() => fetching.delete(blob));
    Object.assign(document.createElement("a"), { href: link, download: name }).click();
  });
}

/** @param {string} id a message's */
async function loadPreview(id) {
  previews.set(id, { retry: Infinity });
  loading++;
  try {
    const [{ link, type }] = await act("preview", { id });
    const response = await fetch(link);
    if (!response.ok) throw new Lost();
    previews.set(id, { url: URL.createObjectURL(new Blob([await response.blob()], { type })), retry: Infinity });
  } catch {
    previews.set(id, { retry: Date.now() + retryMs }); // its sender may come online, and Download says what is wrong
  }
  loading--;
  for (const [stale, { url }] of [...previews].slice(0, -maxPreviews)) {
    previews.delete(stale);
    if (url) URL.revokeObjectURL(url);
  }
  redraw();
}

/** Fetches only what is on the screen. */
export function previewsDrawn() {
  for (const element of document.querySelectorAll("[data-preview]")) {
    const [id, { top, bottom }] = [element.getAttribute("data-preview") ?? "", element.getBoundingClientRect()];
    const due = (previews.get(id)?.retry ?? 0) < Date.now();
    if (due && bottom > 0 && top < innerHeight && loading < maxLoading && state.connection === "open") loadPreview(id);
  }
}

/** @param {Entry} entry @param {boolean} tabStop */
export function attachmentView({ id, blob = "", text = "", size = 0 }, tabStop) {
  const url = previews.get(id)?.url;
  const mayBeImage = size <= maxPreviewBytes && /\.(png|jpe?g|gif|webp)$/i.test(text);
  return h("div.said", { "data-preview": mayBeImage && id },
    url && h("img.preview", { src: url, alt: `Preview of ${text}`, onload: redraw }),
    h("button.file", { type: "button", title: "Download", tabindex: tabStop ? null : "-1", onclick: () => download(blob, text) },
      icon("file"),
      h("span.grow", {}, h("bdi", {}, text || "file"), fetching.has(blob) ? h("progress", { value: fetching.get(blob) || null, "aria-label": "Fetching" }) : h("small", {}, bytes(size))),
      icon("down")));
}
