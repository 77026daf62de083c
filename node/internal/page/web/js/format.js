// Numbers and times, for people.

const numbers = new Intl.NumberFormat("en");
const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });

/** @param {number} n */
export const number = (n) => numbers.format(n);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power && scaled < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// An author can claim a time that no Date can hold.
/** @param {Intl.DateTimeFormat} style @param {number} ms */
const dated = (style, ms) => (Math.abs(ms) <= 8.64e15 ? style.format(ms) : "no date");

/** @param {number} ms */
export const time = (ms) => dated(clock, ms);

/** @param {number} ms */
export const day = (ms) => (new Date(ms).toDateString() === new Date().toDateString() ? "Today" : dated(calendar, ms));

export const units = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 };

/** A span of time with nothing rounded away. @param {number} ms */
export function exactly(ms) {
  const parts = Object.entries(units).flatMap(([word, unit]) => {
    const whole = word === "second" ? ms / unit : Math.floor(ms / unit);
    ms -= whole * unit;
    return whole ? [count(whole, word)] : [];
  });
  return parts.join(" ");
}

/** @param {number} ms */
export const ago = (ms) => (Date.now() - ms < units.minute ? "just now" : `${duration(Date.now() - ms)} ago`);

/** @param {string[]} items */
export const list = (items) => new Intl.ListFormat("en-GB").format(items);

/** A span of time, roughly. @param {number} ms */
export function duration(ms) {
  if (ms < units.minute) return "under a minute";
  const minutes = Math.round(ms / units.minute);
  if (minutes < 60) return count(minutes, "minute");
  return minutes < 48 * 60 ? count(Math.round(minutes / 60), "hour") : count(Math.round(minutes / 1440), "day");
}

/** @param {string} id */
export const short = (id) => id.slice(0, 12);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
