package console

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// heard is a view, as far as these tests read it.
type heard struct {
	MoreBefore bool `json:"more_before"`
	Changed    []struct {
		Order, Text string
		Label       string `json:"author_label"`
	}
}

type place struct{ Address, Title string }

// reach is how many messages a window has on each side.
const reach = 100

func TestWindowsReachEveryMessagePastThoseThatAreHidden(t *testing.T) {
	s, g := founded(t)
	edited := publish(t, g, "long", 250)
	for range 3 * reach {
		must(g.Edit(t.Context(), edited, []byte("edited")))
	}
	c, seen, at := s.dial(s.signIn()), map[string]bool{}, ""
	for more := true; more; {
		v := first[heard](c, "timeline", map[string]any{"channel": "long", "at": at}, "view")
		if len(v.Changed) > 2*reach || len(v.Changed) < reach {
			t.Fatalf("a window has %d messages", len(v.Changed))
		}
		for _, m := range v.Changed {
			seen[m.Order] = true
		}
		more, at = v.MoreBefore, v.Changed[0].Order
	}
	if len(seen) != 250 {
		t.Errorf("the windows had %d messages", len(seen))
	}
}

func TestSearchGoesByWhatMessagesSayNow(t *testing.T) {
	s, g := foundedEncrypted(t)
	must(g.Edit(t.Context(), say(t, g, "", "tea at four"), []byte("coffee at four")))
	must(g.Edit(t.Context(), say(t, g, "", "water"), []byte("Tea then")))
	check(g.Delete(t.Context(), say(t, g, "", "tea, deleted")))
	say(t, g, "other", strings.Repeat("é", 500)+" more tea")
	var got []string
	for _, x := range must(ask[struct{ Found []struct{ Text string } }](s.dial(s.signIn()), "search", map[string]any{"text": " TEA "}, "")).Found {
		got = append(got, strings.ReplaceAll(x.Text, "é", ""))
	}
	if !slices.Equal(got, []string{"… more tea", "Tea then"}) {
		t.Errorf("found %q", got)
	}
}

func TestThePageGetsLabelsAndOneChannelForAllSpellings(t *testing.T) {
	founder := openNode(t, "ana")
	g := must(founder.Create(t.Context(), "home"))
	say(t, g, "cafe\u0301", "hello")
	s := serve(t, "\u0430na")
	join(t, s.Node, g)
	c, id := s.dial(s.signIn()), founder.ID().String()
	if list := first[[]place](c, "follow", map[string]any{"group": "home"}, "conversations"); len(list) != 2 || !slices.Contains(list, place{"caf\u00e9", "caf\u00e9"}) {
		t.Errorf("channels: %+v", list)
	}
	if v := first[heard](c, "timeline", map[string]any{"channel": "caf\u00e9"}, "view"); v.Changed[0].Label != "ana …"+id[len(id)-6:] {
		t.Errorf("view: %+v", v)
	}
}

func TestAPublicChannelKeepsItsAddressBesideAPrivateNamesake(t *testing.T) {
	s, g := foundedEncrypted(t)
	say(t, g, "plans", "for all")
	must(g.CreateChannel(t.Context(), "plans"))
	say(t, g, "plans", "for me")
	c := s.dial(s.signIn())
	for address, want := range map[string]string{"plans~public": "for all", g.Pin("plans~private"): "for me"} {
		listed := first[[]place](c, "follow", map[string]any{"group": "home"}, "conversations")
		v := first[heard](c, "timeline", map[string]any{"channel": address}, "view")
		if !slices.Contains(listed, place{address, "plans"}) || len(v.Changed) != 1 || v.Changed[0].Text != want {
			t.Errorf("%s has %+v, among %v", address, v, listed)
		}
	}
}

func TestAGroupThatComesBackIsListedAfresh(t *testing.T) {
	s := serve(t, "laptop")
	source := must(openNode(t, "desktop").Create(t.Context(), "home"))
	var exports [2]bytes.Buffer
	for i, channel := range []string{"early", "late"} {
		say(t, source, channel, "")
		must(source.Export(t.Context(), &exports[i]))
	}
	for _, channels := range []int{2, 1} {
		g, _, err := s.Import(t.Context(), &exports[channels-1])
		check(err)
		if list := first[[]place](s.dial(s.signIn()), "follow", map[string]any{"group": g.ID().String()}, "conversations"); len(list) != channels+1 { // and the default one
			t.Fatalf("the console lists %+v", list)
		}
		must(s.Forget(t.Context(), "home"))
	}
}
