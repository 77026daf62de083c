() => {
	window.all = (selector) => [...document.querySelectorAll(selector)];
	window.having = (selector, text = "") => all(selector).find((e) => e.checkVisibility({ visibilityProperty: true }) &&
		[e.textContent, e.getAttribute("aria-label"), e.value].some((s) => typeof s === "string" && s.includes(text)));
	// The console's entries reach the test even if the document is gone a moment later.
	const log = console.debug;
	const report = (type, describe) => addEventListener(type, (e) => log(`fault: ${type}: ${describe(e)}`));
	report("error", (e) => `${e.message} at ${e.filename}:${e.lineno}`);
	report("unhandledrejection", (e) => `${e.reason} ${e.reason?.stack ?? ""}`);
	report("securitypolicyviolation", (e) => `${e.violatedDirective} refused ${e.blockedURI} at ${e.sourceFile}:${e.lineNumber}`);
}
