// The one IndexedDB database. `names` has a record for each file and folder, `blocks` the files' bytes, and `meta` the writer's epoch.

/**
 * @typedef {{id: number, folder: boolean, size: number, modified: number}} Inode
 *
 * @typedef {object} Changes
 * @property {[string, Inode | undefined][]} names
 * @property {[number, number][]} cuts each file's first block to delete, which comes before the writes
 * @property {[[number, number], Uint8Array][]} blocks
 */

const stores = ["meta", "names", "blocks"];

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const resultOf = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));

/** @param {IDBTransaction} transaction @returns {Promise<void>} */
const endOf = (transaction) =>
  new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: () => resolve(), onabort: () => reject(transaction.error) }));

/**
 * Makes this worker the writer. Whichever was before it can commit nothing more, even if it was frozen and knows nothing of this.
 * @param {() => void} ousted is called when this one has been replaced in turn, or the storage has been cleared
 */
export async function takeOver(ousted) {
  const opening = indexedDB.open("idrelay", 1);
  opening.onupgradeneeded = () => stores.forEach((name) => opening.result.createObjectStore(name));
  const database = await resultOf(opening);
  database.onclose = database.onversionchange = () => (database.close(), ousted());
  const write = () => database.transaction(stores, "readwrite", { durability: "strict" });

  const claim = write();
  const [meta, names] = [claim.objectStore("meta"), claim.objectStore("names")];
  const [last, paths, inodes] = await Promise.all([resultOf(meta.get("epoch")), resultOf(names.getAllKeys()), resultOf(names.getAll())]);
  // The clock keeps epochs apart across a clearing of the storage.
  const epoch = Math.max((last ?? 0) + 1, Date.now());
  meta.put(epoch, "epoch");
  await endOf(claim);

  /** Never returns to a writer that has been replaced. @param {IDBTransaction} transaction */
  async function checkEpoch(transaction) {
    if ((await resultOf(transaction.objectStore("meta").get("epoch"))) !== epoch) await new Promise(ousted);
  }

  return {
    epoch,
    /** @type {Map<string, Inode>} */
    tree: new Map(paths.map((path, i) => [String(path), inodes[i]])),

    /** @param {number} id @param {number} index @returns {Promise<Uint8Array | undefined>} */
    async block(id, index) {
      const transaction = database.transaction(["meta", "blocks"]);
      const [block] = await Promise.all([resultOf(transaction.objectStore("blocks").get([id, index])), checkEpoch(transaction)]);
      return block;
    },

    /** Returns once all of the changes are on disk. Otherwise none is. @param {Changes} changes */
    async commit(changes) {
      const transaction = write();
      await checkEpoch(transaction);
      const [names, blocks] = [transaction.objectStore("names"), transaction.objectStore("blocks")];
      try {
        for (const [id, from] of changes.cuts) blocks.delete(IDBKeyRange.bound([id, from], [id, Infinity]));
        for (const [key, bytes] of changes.blocks) blocks.put(bytes, key);
        for (const [path, inode] of changes.names) inode ? names.put(inode, path) : names.delete(path);
      } catch (error) {
        transaction.abort();
        throw error;
      }
      await endOf(transaction);
    },
  };
}

/** @typedef {Awaited<ReturnType<typeof takeOver>>} Database */
