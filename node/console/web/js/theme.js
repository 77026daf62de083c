// Light or dark: as the system is, unless the reader has chosen.

const root = document.documentElement;
const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may refuse storage, and the choice then lasts as long as the page.
  }
}

withStorage((storage) => (root.style.colorScheme = storage.getItem("theme") ?? ""));

export function switchTheme() {
  const next = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
  root.style.colorScheme = next === system() ? "" : next;
  withStorage((storage) => storage.setItem("theme", root.style.colorScheme));
}
