// The part of Node.js's `fs` that Go's package os calls. Paths are clean and absolute, and there are no links or owners.

/** @import {Inode} from "./database.js" */
/** @import {Disk} from "./disk.js" */

const constants = { O_WRONLY: 1, O_RDWR: 2, O_CREAT: 4, O_TRUNC: 8, O_APPEND: 16, O_EXCL: 32, O_DIRECTORY: 64 };
const writeBackMs = 1000;
/** A file that was deleted while open has a name that begins with this, so that a crash leaves no blocks without one. */
const orphan = "?";
/** @type {Inode} */
const root = { id: 0, folder: true, size: 0, modified: 0 };

/** @param {string} code @returns {never} */
function refuse(code) {
  throw Object.assign(new Error(code), { code });
}

/** @param {string} path */
const parentOf = (path) => path.slice(0, path.lastIndexOf("/"));

/** @param {Inode} inode */
const statOf = ({ id, folder, size, modified }) => ({
  dev: 0, ino: id, mode: folder ? 0o40700 : 0o100600, nlink: 1, uid: 0, gid: 0, rdev: 0, size, blksize: 4096, blocks: Math.ceil(size / 512),
  atimeMs: modified, mtimeMs: modified, ctimeMs: modified, isDirectory: () => folder,
});

/** @param {Disk} disk */
function operationsOn(disk) {
  /** @type {Map<number, {inode: Inode, position: number, appends: boolean}>} */
  const opened = new Map();
  let [lastFD, lastID] = [2, [...disk.tree.values()].reduce((last, { id }) => Math.max(last, id), 0)];

  const fileAt = (/** @type {number} */ fd) => opened.get(fd) ?? refuse("EBADF");
  const find = (/** @type {string} */ path) => (path.length < 2 ? root : (disk.tree.get(path) ?? refuse("ENOENT")));
  const below = (/** @type {string} */ path) => [...disk.tree.keys()].filter((other) => other.startsWith(`${path}/`));
  const isOpen = (/** @type {Inode} */ inode) => [...opened.values()].some((file) => file.inode === inode);

  /** @param {string} path @param {boolean} folder */
  function create(path, folder) {
    if (disk.tree.has(path)) refuse("EEXIST");
    if (!find(parentOf(path)).folder) refuse("ENOTDIR");
    disk.name(path, { id: ++lastID, folder, size: 0, modified: Date.now() });
  }

  /** @param {string} path */
  async function remove(path) {
    const inode = find(path);
    disk.name(path, undefined);
    if (isOpen(inode)) disk.name(orphan + inode.id, inode);
    else await disk.resize(inode, 0);
  }

  /** @param {"read" | "write"} how */
  const transfer = (how) => async (/** @type {number} */ fd, /** @type {Uint8Array} */ buffer, /** @type {number} */ offset, /** @type {number} */ length, /** @type {number | null} */ position) => {
    const file = fileAt(fd);
    if (file.inode.folder) refuse("EISDIR");
    const at = position ?? (how === "write" && file.appends ? file.inode.size : file.position);
    const done = await disk[how](file.inode, buffer.subarray(offset, offset + length), at);
    if (position === null) file.position = at + done;
    return done;
  };

  return {
    async sweep() {
      for (const path of [...disk.tree.keys()]) if (path.startsWith(orphan)) await remove(path);
    },
    /** @param {string} path @param {number} flags */
    async open(path, flags) {
      if (flags & constants.O_CREAT && (flags & constants.O_EXCL || !disk.tree.has(path))) create(path, false);
      const inode = find(path);
      if (flags & constants.O_DIRECTORY && !inode.folder) refuse("ENOTDIR");
      if (flags & constants.O_TRUNC) await disk.resize(inode, 0);
      opened.set(++lastFD, { inode, position: 0, appends: !!(flags & constants.O_APPEND) });
      return lastFD;
    },
    /** @param {number} fd */
    async close(fd) {
      const { inode } = fileAt(fd);
      opened.delete(fd);
      if (disk.tree.has(orphan + inode.id)) await remove(orphan + inode.id);
    },
    read: transfer("read"),
    write: transfer("write"),
    fsync: () => disk.sync(),
    fstat: (/** @type {number} */ fd) => statOf(fileAt(fd).inode),
    stat: (/** @type {string} */ path) => statOf(find(path)),
    lstat: (/** @type {string} */ path) => statOf(find(path)),
    ftruncate: (/** @type {number} */ fd, /** @type {number} */ size) => disk.resize(fileAt(fd).inode, size),
    truncate: (/** @type {string} */ path, /** @type {number} */ size) => disk.resize(find(path), size),
    utimes: (/** @type {string} */ path, /** @type {number} */ _, /** @type {number} */ seconds) => disk.touch(find(path), { modified: seconds * 1000 }),
    mkdir: (/** @type {string} */ path) => create(path, true),
    readdir: (/** @type {string} */ path) => below(path).filter((other) => parentOf(other) === path).map((other) => other.slice(path.length + 1)),
    unlink: (/** @type {string} */ path) => (find(path).folder ? refuse("EISDIR") : remove(path)),
    rmdir: (/** @type {string} */ path) => (!find(path).folder ? refuse("ENOTDIR") : below(path).length > 0 ? refuse("ENOTEMPTY") : remove(path)),
    /** @param {string} from @param {string} to */
    async rename(from, to) {
      for (const path of [from, parentOf(to)]) find(path);
      if (from === to) return;
      if (below(to).length > 0) refuse("ENOTEMPTY");
      if (disk.tree.has(to)) await remove(to);
      for (const path of [from, ...below(from)]) {
        disk.name(to + path.slice(from.length), find(path));
        disk.name(path, undefined);
      }
    },
    chmod() {},
    fchmod() {},
    readlink: () => refuse("EINVAL"),
  };
}

/** @param {any} error */
const forGo = (error) => (typeof error?.code === "string" ? error : { code: error?.name === "QuotaExceededError" ? "ENOSPC" : "EIO" });

/** @param {Disk} disk @param {(line: string) => void} print takes what is written to stdout and stderr */
export function fileSystem(disk, print) {
  const { sweep, ...operations } = operationsOn(disk);
  /** @type {Promise<unknown>} */
  let queue = sweep();
  let [writingBack, free] = [false, Number.MAX_SAFE_INTEGER];

  async function estimate() {
    const { quota, usage = 0 } = (await navigator.storage?.estimate().catch(() => null)) ?? {};
    if (quota) free = Math.max(0, quota - usage);
  }

  function writeBack() {
    if (writingBack) return;
    writingBack = true;
    setTimeout(() => {
      writingBack = false;
      queue = queue.then(() => disk.sync()).then(() => void estimate(), () => {}); // the next fsync reports a failure
    }, writeBackMs);
  }

  /** @param {(...args: any[]) => unknown} operation */
  const queued = (operation) => (/** @type {any[]} */ ...args) => {
    const callback = args.pop();
    queue = queue.then(() => operation(...args)).then((result) => callback(null, result), (error) => callback(forGo(error))).then(() => disk.dirty && writeBack());
  };

  const [decoder, write] = [new TextDecoder(), queued(operations.write)];
  const writeSync = (/** @type {number} */ _, /** @type {Uint8Array} */ bytes) => (print(decoder.decode(bytes)), bytes.length);
  estimate();
  return {
    ...Object.fromEntries(Object.entries(operations).map(([name, operation]) => [name, queued(operation)])),
    write: (/** @type {any[]} */ ...args) => (args[0] > 2 ? write(...args) : args.at(-1)(null, writeSync(args[0], args[1]))),
    writeSync,
    constants,
    freeSpace: () => free,
  };
}
