// Files' bytes, cached in front of the database. A sync commits every change so far, so after a crash the files are as they were at one moment.

/** @import {Database, Inode} from "./database.js" */

/** Part of the stored format. */
const blockSize = 64 << 10;
const maxCached = 512;
const maxUnsynced = 64;

/** Its caller makes one call at a time. */
export class Disk {
  /** @type {Map<string, Uint8Array>} the last used last */
  #cache = new Map();
  /** @type {Map<string, [Inode, number]>} */
  #unsynced = new Map();
  /** @type {Map<number, number>} */
  #cuts = new Map();
  /** @type {Set<string>} */
  #renamed = new Set();
  /** @type {Set<Inode>} */
  #touched = new Set();
  #database;

  /** @param {Database} database */
  constructor(database) {
    this.#database = database;
    this.tree = database.tree;
  }

  get dirty() {
    return this.#renamed.size + this.#touched.size > 0;
  }

  /** @param {string} path @param {Inode | undefined} inode */
  name(path, inode) {
    if (inode) this.tree.set(path, inode);
    else this.tree.delete(path);
    this.#renamed.add(path);
  }

  /** @param {Inode} inode @param {Partial<Inode>} [changes] */
  touch(inode, changes) {
    this.#touched.add(Object.assign(inode, { modified: Math.max(Date.now(), inode.modified + 1) }, changes));
  }

  /** @param {Inode} inode @param {number} index */
  async #block(inode, index) {
    const key = `${inode.id} ${index}`;
    let block = this.#cache.get(key);
    if (!block) {
      const stored = index * blockSize < inode.size && index < (this.#cuts.get(inode.id) ?? Infinity);
      block = new Uint8Array(blockSize);
      block.set((stored && (await this.#database.block(inode.id, index))) || []);
    }
    this.#cache.delete(key);
    for (const old of this.#cache.keys()) {
      if (this.#cache.size < maxCached) break;
      if (!this.#unsynced.has(old)) this.#cache.delete(old);
    }
    this.#cache.set(key, block);
    return block;
  }

  /** @param {Inode} inode @param {number} index */
  async #blockToChange(inode, index) {
    if (this.#unsynced.size >= maxUnsynced) await this.sync();
    const block = await this.#block(inode, index);
    this.#unsynced.set(`${inode.id} ${index}`, [inode, index]);
    return block;
  }

  /** @param {Inode} inode @param {Uint8Array} buffer @param {number} position @returns {Promise<number>} */
  async read(inode, buffer, position) {
    const length = Math.max(0, Math.min(buffer.length, inode.size - position));
    for (const { index, from, to, done } of pieces(position, length)) buffer.set((await this.#block(inode, index)).subarray(from, to), done);
    return length;
  }

  /** @param {Inode} inode @param {Uint8Array} bytes @param {number} position @returns {Promise<number>} */
  async write(inode, bytes, position) {
    for (const { index, from, to, done } of pieces(position, bytes.length)) {
      (await this.#blockToChange(inode, index)).set(bytes.subarray(done, done + to - from), from);
      this.touch(inode, { size: Math.max(inode.size, index * blockSize + to) });
    }
    return bytes.length;
  }

  /** @param {Inode} inode @param {number} size */
  async resize(inode, size) {
    if (size < inode.size) {
      const kept = Math.ceil(size / blockSize);
      if (size % blockSize) (await this.#blockToChange(inode, kept - 1)).fill(0, size % blockSize);
      for (let index = kept; index * blockSize < inode.size; index++) for (const map of [this.#cache, this.#unsynced]) map.delete(`${inode.id} ${index}`);
      this.#cuts.set(inode.id, Math.min(kept, this.#cuts.get(inode.id) ?? kept));
    }
    this.touch(inode, { size });
  }

  /** After a failure the changes stay, for the next try. */
  async sync() {
    if (!this.dirty) return;
    for (const [path, inode] of this.tree) if (this.#touched.has(inode)) this.#renamed.add(path);
    await this.#database.commit({
      names: [...this.#renamed].map((path) => [path, this.tree.get(path)]),
      cuts: [...this.#cuts],
      blocks: [...this.#unsynced].map(([key, [{ id, size }, index]]) => [[id, index], /** @type {Uint8Array} */ (this.#cache.get(key)).slice(0, size - index * blockSize)]),
    });
    for (const changes of [this.#renamed, this.#touched, this.#cuts, this.#unsynced]) changes.clear();
  }
}

/** Splits a range of a file at its blocks. @param {number} position @param {number} length */
function* pieces(position, length) {
  for (let done = 0; done < length; ) {
    const from = (position + done) % blockSize;
    const to = Math.min(blockSize, from + length - done);
    yield { index: (position + done - from) / blockSize, from, to, done };
    done += to - from;
  }
}
