// The service worker. It answers from one version of the page's files, whole, which it fetched when it was installed.
// The server puts `version` and `files` before this.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const prefix = `idrelay ${scope.registration.scope} `;
const cacheName = prefix + version;

scope.oninstall = (/** @type {ExtendableEvent} */ event) =>
  event.waitUntil((async () => {
    await (await caches.open(cacheName)).addAll(["./", ...files].map((file) => new Request(file, { cache: "no-cache" })));
    await scope.skipWaiting();
  })());

scope.onactivate = (/** @type {ExtendableEvent} */ event) =>
  event.waitUntil((async () => {
    for (const name of await caches.keys()) if (name.startsWith(prefix) && name !== cacheName) await caches.delete(name);
    await scope.clients.claim();
  })());

scope.onfetch = (/** @type {FetchEvent} */ event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/index\.html$/, "");
  if (url.startsWith(scope.registration.scope)) event.respondWith(caches.match(url, { cacheName, ignoreVary: true }).then((kept) => kept ?? fetch(event.request)));
};
