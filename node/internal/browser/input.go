package browser

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Keys that are no character, by WebDriver's codes. Join them with text and each other.
const (
	KeyBackspace = "\uE003"
	KeyTab       = "\uE004"
	KeyEnter     = "\uE006"
	KeyEscape    = "\uE00C"
	KeyPageUp    = "\uE00E"
	KeyPageDown  = "\uE00F"
	KeyEnd       = "\uE010"
	KeyHome      = "\uE011"
	KeyLeft      = "\uE012"
	KeyUp        = "\uE013"
	KeyRight     = "\uE014"
	KeyDown      = "\uE015"
	KeyDelete    = "\uE017"

	shift, control, alt = "\uE008", "\uE009", "\uE00A"
)

// Shift holds Shift over some keys.
func Shift(keys string) string { return shift + keys + shift }

// Control holds Control over some keys.
func Control(keys string) string { return control + keys + control }

// Alt holds Alt over some keys.
func Alt(keys string) string { return alt + keys + alt }

// Keys types into whatever has the focus. "\r" and "\n" are Enter.
func (p *Tab) Keys(keys string) {
	p.t.Helper()
	var actions []object
	held := map[string]bool{}
	for _, r := range strings.NewReplacer("\r", KeyEnter, "\n", KeyEnter, "\t", KeyTab).Replace(keys) {
		key := string(r)
		if !held[key] {
			actions = append(actions, object{"type": "keyDown", "value": key})
		}
		if held[key] = !held[key] && (key == shift || key == control || key == alt); !held[key] {
			actions = append(actions, object{"type": "keyUp", "value": key})
		}
	}
	if actions != nil {
		p.do("input.performActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}})
	}
}

// Press focuses the first match and types Enter, so every step also proves that the keyboard can do it.
func (p *Tab) Press(selector, text string) {
	p.t.Helper()
	p.Fill(selector, text, KeyEnter)
}

// Fill focuses the first match, which Tab must be able to reach, and types. It clears nothing: start with Control("a") for that.
func (p *Tab) Fill(selector, text, keys string) {
	p.t.Helper()
	p.with(selector, text, focus)
	p.Keys(keys)
}

const focus = `if (e.tabIndex < 0) throw "Tab does not reach it: its tabIndex is negative";
	e.focus();
	if (e !== document.activeElement || e.closest("[inert]") || document.querySelector(":modal") && !e.closest(":modal"))
		throw "Tab does not reach it: it is disabled, inert or behind a modal";`

// Choose moves a select to an option with the arrow keys, so each option on the way causes a change event.
// An option with exactly the text comes before one that contains it.
func (p *Tab) Choose(selector, option string) {
	p.t.Helper()
	next := focus + fmt.Sprintf(`const text = %s, options = [...e.options].filter((o) => !o.disabled);
		const o = options.find((o) => o.text === text) ?? options.find((o) => o.text.includes(text));
		if (!o) throw "it has no option " + text;
		return o.selected ? "" : o.index < e.selectedIndex ? %s : %s`, js(option), js(KeyUp), js(KeyDown))
	if !poll(func() bool {
		p.t.Helper()
		key := p.with(selector, "", next)
		p.Keys(key)
		return key == ""
	}) {
		p.fail("the arrow keys do not bring %s to %q", selector, option)
	}
}

// Click clicks the middle of the first match, once nothing covers it.
func (p *Tab) Click(selector, text string) {
	p.t.Helper()
	p.click(selector, text, 1)
}

// DoubleClick is Click, twice.
func (p *Tab) DoubleClick(selector, text string) {
	p.t.Helper()
	p.click(selector, text, 2)
}

func (p *Tab) click(selector, text string, times int) {
	p.t.Helper()
	var x, y int
	_, _ = fmt.Sscan(p.with(selector, text, `for (const block of ["nearest", "center"]) {
			e.scrollIntoView({ block, inline: block, behavior: "instant" });
			if (document.getAnimations().some((a) => a.playState === "running" && a.effect.target?.contains(e) &&
				a.effect.getComputedTiming().endTime < Infinity)) throw "it is still moving";
			const r = e.getClientRects()[0], middle = (from, to, max) => Math.floor((Math.max(from, 0) + Math.min(to, max)) / 2);
			const x = middle(r.left, r.right, innerWidth), y = middle(r.top, r.bottom, innerHeight);
			if (e.contains(document.elementFromPoint(x, y)) && !e.disabled) return x + " " + y;
		}
		throw "it is covered or disabled"`), &x, &y)
	actions := []object{{"type": "pointerMove", "x": x, "y": y}}
	for range times {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	p.do("input.releaseActions", object{}) // or two clicks in a row would be a double click
	p.do("input.performActions", object{"actions": []object{{"type": "pointer", "id": "mouse", "actions": actions}}})
}

// Attach picks files in a file input, which may be hidden.
func (p *Tab) Attach(selector string, paths ...string) {
	p.t.Helper()
	input := fmt.Sprintf("document.querySelector(%s)", js(selector))
	p.Until("%s", input)
	element, err := p.evaluate(input)
	files := make([]string, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		files[i], err = filepath.Abs(paths[i])
	}
	if err != nil {
		p.fail("attaching to %s: %v", selector, err)
	}
	p.do("input.setFiles", object{"element": object{"sharedId": element["sharedId"]}, "files": files})
}

// with is wait, with the first match as e.
func (p *Tab) with(selector, text, body string) string {
	p.t.Helper()
	match := fmt.Sprintf("having(%s, %s)", js(selector), js(text))
	return p.wait(match, "const e = "+match+"; if (!e) throw 'nothing visible matches';"+body)
}
