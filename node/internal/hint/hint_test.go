package hint

import "testing"

func TestOnlyStepsAreReworded(t *testing.T) {
	wording := Wording{"Group.Members": "`members`", "Group.Remove": "`remove %s`"}
	for _, c := range []struct{ text, reworded, plain string }{
		{"see [Group.Members]", "see `members`", "see “members”"},
		{"run [Group.Remove for 12D3-x], then [Group.Members]", "run `remove 12D3-x`, then `members`", "run “remove” for 12D3-x, then “members”"},
		{"try [Config.PortMap]", "try [Config.PortMap]", "try “port map”"},
		{`"\"[Group.Members]" is unknown; see [Group.Members]`, `"\"[Group.Members]" is unknown; see ` + "`members`", `"\"[Group.Members]" is unknown; see “members”`},
		{`a lone " hides no [Group.Members]`, `a lone " hides no ` + "`members`", `a lone " hides no “members”`},
		{"at [::1]:7420, [address] or [notes.txt]", "at [::1]:7420, [address] or [notes.txt]", "at [::1]:7420, [address] or [notes.txt]"},
	} {
		if got := wording.Reword(c.text); got != c.reworded {
			t.Errorf("reworded %q as %q, not %q", c.text, got, c.reworded)
		}
		if got := Plain(c.text); got != c.plain {
			t.Errorf("spelled %q as %q, not %q", c.text, got, c.plain)
		}
	}
}
