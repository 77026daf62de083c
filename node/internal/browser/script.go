package browser

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// A thrown is a script's exception, as opposed to a failure to run it.
type thrown string

func (e thrown) Error() string { return string(e) }

// evaluate returns a script's last value as BiDi describes it. The page's policy does not apply to the script's own text.
func (p *Tab) evaluate(script string) (object, error) {
	return p.run("script.evaluate", object{"expression": script, "resultOwnership": "root", "serializationOptions": object{"maxObjectDepth": 0}})
}

func (p *Tab) run(method string, params object) (object, error) {
	params["target"], params["awaitPromise"] = object{"context": p.context}, true
	r, err := p.profile.session.call(method, params)
	if r.ExceptionDetails != nil {
		err = thrown(r.ExceptionDetails.Text)
	}
	return r.Result, err
}

// Eval returns a script's last value, awaited and passed through String. Its let and const end with it.
func (p *Tab) Eval(script string) string {
	p.t.Helper()
	p.activate()
	value, err := p.evaluate("{" + script + "\n}")
	if err == nil && value["type"] != "string" {
		if handle, ok := value["handle"]; ok {
			value = object{"handle": handle}
		}
		value, err = p.run("script.callFunction", object{"functionDeclaration": "(v) => String(v)", "arguments": []object{value}})
	}
	if err != nil {
		p.fail("%.300s: %v", script, err)
	}
	text, _ := value["value"].(string)
	return text
}

// Until waits for an expression to be true, across navigations. It may use await, and an exception counts as false.
func (p *Tab) Until(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	p.wait(condition, fmt.Sprintf("if (!await (%s\n)) throw 'it is false'", condition))
}

// Sees waits for a match.
func (p *Tab) Sees(selector, text string) {
	p.t.Helper()
	p.Until("having(%s, %s)", js(selector), js(text))
}

// Lacks waits until nothing matches.
func (p *Tab) Lacks(selector, text string) {
	p.t.Helper()
	p.Until("!having(%s, %s)", js(selector), js(text))
}

// wait runs the body of a function until it does not throw, and returns what it returns, as a string.
func (p *Tab) wait(what, body string) (outcome string) {
	p.t.Helper()
	p.activate()
	script := "(async () => {" + body + "})().then((v) => '+' + v, (e) => '-' + e)"
	poll(func() bool {
		value, err := p.evaluate(script)
		if outcome, _ = value["value"].(string); err != nil || outcome == "" {
			outcome = fmt.Sprint("-", err) // as when the page is being replaced
		}
		// Only a script that does not parse throws this far, and waiting will not mend it.
		return outcome[0] == '+' || errors.Is(err, errLost) || errors.As(err, new(thrown)) && strings.HasPrefix(outcome, "-SyntaxError")
	})
	if outcome[0] != '+' {
		p.fail("waiting for %s: %s", what, outcome[1:])
	}
	return outcome[1:]
}

// Audit fails the test for each serious or critical violation that axe-core finds. Without -axe it does nothing.
func (p *Tab) Audit() {
	p.t.Helper()
	if *axe == "" {
		return
	}
	if p.Eval("typeof axe") == "undefined" {
		source, err := os.ReadFile(*axe)
		if err != nil {
			p.t.Fatal(err)
		}
		p.Eval(string(source) + "\n;''")
	}
	// Half-faded text has too little contrast. Preloading would fetch styles, which a policy may forbid.
	violations := p.Eval(`for (const a of document.getAnimations()) try { a.finish() } catch { /* endless */ }
		axe.run({ preload: false, resultTypes: ["violations"] }).then((r) => r.violations
			.filter((v) => ["serious", "critical"].includes(v.impact))
			.map((v) => v.id + ": " + v.help + v.nodes.map((n) => "\n  " + n.target + ": " + n.failureSummary.replace(/\s+/g, " ")).join(""))
			.join("\n"))`)
	if violations != "" {
		p.t.Errorf("axe-core found:\n%s", violations)
	}
}
