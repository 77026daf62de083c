// What to call this browser.

/** @param {[RegExp, string][]} known */
const claimed = (known) => known.find(([pattern]) => pattern.test(navigator.userAgent))?.[1];

export function browserName() {
  const browser = claimed([[/Firefox|FxiOS/, "Firefox"], [/Edg/, "Edge"], [/Chrom|CriOS/, "Chrome"], [/Safari/, "Safari"]]) ?? "A browser";
  const system = claimed([[/Android/, "Android"], [/iPhone|iPad/, "iOS"], [/Windows/, "Windows"], [/Mac/, "macOS"], [/Linux/, "Linux"]]);
  return system ? `${browser} on ${system}` : browser;
}
