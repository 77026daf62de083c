package edge_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	qr "idrelay/node/edge/internal/quickring"
)

func ephemeral(topic, text string) *qr.TPublish {
	return &qr.TPublish{Topic: topic, Payload: []byte(text), RetentionClass: qr.RetentionClass_RETENTION_CLASS_EPHEMERAL}
}

func value(topic, key, text string) *qr.TPublish {
	return &qr.TPublish{Topic: topic, Payload: []byte(text), RetentionClass: qr.RetentionClass_RETENTION_CLASS_LAST_VALUE, RetentionKey: &key}
}

// retained subscribes, and returns what that begins with.
func (c *client) retained(topic string) []string {
	c.Helper()
	c.subscribe(topic)
	all := c.deliveries()
	for _, d := range all {
		c.equal("marked as retained", d.Retained, true)
	}
	return texts(all)
}

// files returns the content of each file in the node's home.
func (s *site) files() map[string]string {
	all := map[string]string{}
	s.w.check(filepath.WalkDir(s.config.Home, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			all[path] = strings.TrimRight(string(content), "\x00")
		}
		return err
	}))
	return all
}

func TestEachClassIsKeptAsItSays(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		since := c.subscribe(d.feed()).ServerTimeMs
		c.ok(&qr.TPublish{Topic: d.feed(), Payload: []byte("unknown class"), RetentionClass: 9, RetentionKey: new(strings.Repeat("k", 300))})
		c.ok(ephemeral(d.feed(), "typing"))
		c.ok(value(d.feed(), "", "old"))
		receipt := c.ok(value(d.feed(), "", "new")).GetRPublish()
		c.ok(value(d.feed(), strings.Repeat("k", 256), "cleared"))
		c.ok(value(d.feed(), strings.Repeat("k", 256), ""))
		c.refused(value(d.feed(), strings.Repeat("k", 257), "x"), qr.ErrorCode_RETENTION_KEY_INVALID)
		live := c.deliveries()
		w.equal("live", texts(live), []string{"unknown class", "typing", "old", "new", "cleared", ""})
		for _, d := range live {
			w.equal("a live one is marked as retained", d.Retained, false)
		}

		s.stop()
		s.start()
		c = s.login(d)
		w.equal("catch-up", c.missed(d.feed(), since), []string{"unknown class"})
		got := c.deliveries()
		w.equal("retained", texts(got), []string{"new"})
		w.equal("as it was published", []any{got[0].Retained, got[0].MessageId, got[0].ServerTimeMs, got[0].SenderDeviceId}, []any{true, receipt.MessageId, receipt.ServerTimeMs, d.Device})

		c.hangUp()
		s.stranger().greet(d, c.welcome.ResumeToken).hears()
		early := s.login(d)
		early.ok(&qr.TSubscribe{Topic: d.feed(), SinceMs: &since})
		early.hears("unknown class")
	})
}

func TestABurstThatIsNotStoredDoesNotHideWhatFollowsARestart(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		for range 3000 {
			c.ok(ephemeral(d.feed(), "typing"))
			c.ok(value(d.feed(), "", "busy"))
		}
		since := c.subscribe(d.feed()).ServerTimeMs
		s.stop()
		s.start()
		c = s.login(d)
		c.publish(d.feed(), "afterwards")
		w.equal("catch-up", c.missed(d.feed(), since), []string{"afterwards"})
	})
}

func TestClassesKeepAConnectionsOrderAndItsRetries(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		c.subscribe(d.feed())
		var sent []string
		for round := range 2 {
			for i := range 30 {
				text := fmt.Sprint(i)
				t := []*qr.TPublish{post(d.feed(), text), ephemeral(d.feed(), text), value(d.feed(), "k", text)}[i%3]
				t.ClientMessageId = &text
				if c.send(t); round == 0 {
					sent = append(sent, text)
				}
			}
		}
		answers := map[uint32]string{}
		for range 60 {
			e := c.answer()
			answers[e.Tag] = e.GetRPublish().String()
		}
		for tag := c.lastTag; tag > c.lastTag-30; tag-- {
			w.equal("a retry's answer", answers[tag], answers[tag-30])
		}
		c.hears(sent...)
	})
}

func TestAnEphemeralMessageReachesOtherHostsAndNoDisk(t *testing.T) {
	simulate(t, func(w *world) {
		west, bridge, east := w.bridged()
		a, b := west.account("a", east), east.account("b")
		w.settle()
		must(east.AcceptContact(w.Context(), "b", "a"))
		sender, sibling, friend := west.login(a), east.login(a), east.login(b)
		sibling.subscribe(a.feed())
		friend.subscribe(dm(a, b))
		w.settle()
		w.pass(20 * time.Second) // for what the hellos left to save
		sites := []*site{west, bridge, east}
		var before []map[string]string
		for _, s := range sites {
			before = append(before, s.files())
		}
		var sent []string
		for i := range 200 {
			sent = append(sent, fmt.Sprint(i))
			t := ephemeral(a.feed(), sent[i])
			t.ClientMessageId = &sent[i]
			sender.ok(t)
		}
		sender.ok(ephemeral(dm(a, b), "typing"))
		w.pass(2 * time.Second)
		sibling.hears(sent...)
		friend.hears("typing")
		for i, s := range sites {
			for path, content := range s.files() {
				w.equal(path+" has changed", content != before[i][path], false)
			}
		}

		w.cutOff(east)
		w.pass(25 * time.Second)
		sender.ok(ephemeral(a.feed(), "stale"))
		w.pass(40 * time.Second)
		w.settle()
		w.until("the next one arrives", func() bool {
			sender.ok(ephemeral(a.feed(), "fresh"))
			sibling.ok(&qr.TPing{})
			heard := texts(sibling.deliveries())
			w.equal("one from the partition came", len(heard) > 0 && heard[0] == "stale", false)
			return len(heard) > 0
		})
	})
}

func TestLastValuesConvergeAfterAPartitionAndNeverExpire(t *testing.T) {
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			simulate(t, func(w *world) {
				west, bridge, east := w.bridged(skewed(skew))
				d := east.account("a", west)
				holds := func(s *site) string {
					c := s.login(d)
					defer c.hangUp()
					return sorted(c.retained(d.feed()))
				}
				near, far := east.login(d), west.login(d)
				for i, c := range []*client{near, far, near, far} { // each has seen the one before, so the clocks have no say
					c.ok(value(d.feed(), "turns", fmt.Sprint("turn", i)))
					w.pass(time.Second)
					w.equal("in turn", []string{holds(west), holds(east)}, []string{fmt.Sprint("turn", i), fmt.Sprint("turn", i)})
				}
				near.ok(value(d.feed(), "cleared", "gone"))
				w.pass(time.Second)
				near.subscribe(d.feed())
				far.subscribe(d.feed())

				w.cutOff(west)
				near.ok(value(d.feed(), "both", "both:east"))
				near.ok(value(d.feed(), "east", "east"))
				far.ok(value(d.feed(), "both", "both:west"))
				far.ok(value(d.feed(), "west", "west"))
				far.ok(value(d.feed(), "cleared", ""))
				w.pass(45 * time.Second)
				w.settle()
				w.until("the same values", func() bool { near.ok(&qr.TPing{}); far.ok(&qr.TPing{}); return holds(west) == holds(east) })
				agreed := holds(west)
				winner, rest, _ := strings.Cut(agreed, " ")
				w.equal("the rest", rest, "east turn3 west")
				for _, c := range []*client{near, far} {
					heard := strings.Join(texts(c.deliveries()), " ")
					w.equal("what a subscriber heard last", heard[strings.LastIndex(heard, "both:"):][:len(winner)], winner)
				}

				for _, s := range w.sites {
					s.stop()
					s.skew.Add(int64(week + 24*time.Hour))
					s.start()
				}
				must(east.SetHost(w.Context(), "a", bridge.config.Name, true))
				w.settle()
				w.until("a new host has them", func() bool { return holds(bridge) == agreed })
				w.equal("after eight days", []string{holds(west), holds(east)}, []string{agreed, agreed})
			})
		})
	}
}

func TestALastValueFreesWhatItReplaces(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c, events := s.login(d), s.group().Status().Events
		const size, times = 60 << 10, 1600
		payload := make([]byte, size)
		for range times {
			rand.Read(payload)
			c.ok(value(d.feed(), "k", string(payload)))
			w.pass(10 * time.Millisecond)
		}
		w.equal("the value is the last", c.retained(d.feed())[0] == string(payload), true)
		w.equal("events", s.group().Status().Events, events)
		used := 0
		for _, content := range s.files() {
			used += len(content)
		}
		if used > 40<<20 { // the index merges its tables only now and then
			w.Errorf("%d bytes are in use, of %d written", used, size*times)
		}
	})
}

func TestSlotsAreCountedForATopicAndAnAccount(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c := s.login(d)
		topic := func(i int) string { return fmt.Sprintf("account/%s/device/%d", d.Account, i) }
		for i := range 4 {
			for key := range 1024 {
				c.ok(value(topic(i), fmt.Sprint(key), "x"))
			}
			c.refused(value(topic(i), "more", "x"), qr.ErrorCode_RETENTION_KEY_LIMIT_EXCEEDED)
		}
		c.refused(value(topic(4), "more", "x"), qr.ErrorCode_RETENTION_KEY_LIMIT_EXCEEDED)
		c.ok(value(topic(0), "0", "replaced"))
		c.ok(value(topic(0), "1", ""))
		c.ok(value(topic(0), "more", "x"))
		w.equal("retained", len(c.retained(topic(0))), 1024)
	})
}

func TestLiveMessagesWaitBehindRetainedValues(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		c, slow := s.login(d), s.dial(usualAddress, nil).agree().greet(d, nil)
		const values = 200 // more than a connection's queue holds
		for key := range values {
			c.ok(value(d.feed(), fmt.Sprint(key), strings.Repeat("x", 60<<10)))
		}
		slow.subscribe(d.feed())
		c.publish(d.feed(), "live")
		got := slow.listen().deliveries()
		w.equal("deliveries", len(got), values+1)
		w.equal("the last", string(got[values].Payload), "live")
	})
}

func sorted(texts []string) string { return strings.Join(slices.Sorted(slices.Values(texts)), " ") }
