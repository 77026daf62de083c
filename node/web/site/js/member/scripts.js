// The page's policy lets no string become a script, so its two workers are named here.

const known = ["worker/main.js", "offline.js"];

const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("workers", { createScriptURL: (/** @type {string} */ url) => (known.includes(url) ? url : null) });

/** @param {string} url @returns {string} */
export const ownScript = (url) => policy?.createScriptURL(url) ?? url;
