package node_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

// linkDevice starts a node, and makes it a further device of m's person.
func (m *member) linkDevice(name string, options ...func(*node.Config)) *member {
	m.w.Helper()
	return m.linkTo(m.w.add(name, options...))
}

func (m *member) linkTo(other *member) *member {
	m.w.Helper()
	link, err := m.LinkDevice(m.w.Context(), node.LinkOptions{})
	m.w.check(err)
	other.join(link.Ticket)
	device, err := link.Wait()
	if m.w.check(err); device.ID != other.ID() || device.Name != other.name || *device.Parent != m.ID() {
		m.w.Fatalf("linked %+v", device)
	}
	return other
}

// saveWords confirms a member's recovery words, and returns them.
func (m *member) saveWords() string {
	m.w.Helper()
	words, err := m.RecoveryWords()
	m.w.check(err)
	m.w.check(m.ConfirmRecoveryWords(words))
	return words
}

// recoverFrom makes m a device of whoever has the words, in the one group that another member holds of theirs.
func (m *member) recoverFrom(holder *member, words string, options node.RecoverOptions) node.Recovered {
	m.w.Helper()
	found, err := m.Recover(m.w.Context(), holder.Status().Addrs[0], words, options)
	if m.w.check(err); len(found) != 1 {
		m.w.Fatalf("recovered %d groups", len(found))
	}
	m.g = found[0].Group
	return found[0]
}

func (m *member) deviceNames() (names []string) {
	m.w.Helper()
	devices, err := m.Devices()
	m.w.check(err)
	for _, d := range devices {
		if !d.Revoked {
			names = append(names, d.Name)
		}
	}
	return names
}

// shows waits until a member's messages are these, which may take retractions.
func (m *member) shows(texts ...string) {
	m.w.Helper()
	m.w.within(time.Minute, m.name+" shows "+strings.Join(texts, ", "), func() bool { return slices.Equal(m.texts(), texts) })
}

func TestAMemberLinksADeviceThroughABridgeAndRevokesIt(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		ann.say("before the link")
		bob := w.add("bob", noListen).join(ann.ticket(1))
		bob.reads("before the link")
		w.converge(time.Minute, ann, bridge, bob)
		ann.stop()
		w.pass(time.Minute)

		link, err := bob.LinkDevice(w.Context(), node.LinkOptions{})
		w.check(err)
		desktop := w.add("desktop", noListen).join(link.Ticket)
		same(w, "what the new device reads at once", desktop.texts(), "before the link")
		_, err = link.Wait()
		w.check(err)
		_, err = w.add("late").Join(w.Context(), link.Ticket, nil)
		w.refused(err, "linked a device already")

		said := bob.gets(time.Minute, desktop.say("from the desktop"))
		if said.Author != desktop.ID() || said.AuthorName != "bob" {
			w.Fatalf("written by %s %q", said.Author, said.AuthorName)
		}
		same(w, "bob's devices", bob.deviceNames(), "bob", "desktop")
		w.refused(desktop.RevokeDevice(w.Context(), bob.ID(), node.RevokeOptions{}), "only those that it linked")

		w.check(bob.RevokeDevice(w.Context(), desktop.ID(), node.RevokeOptions{}))
		bob.say("after the revocation")
		w.within(time.Minute, "the desktop is told", func() bool { return desktop.warns("was revoked") })
		same(w, "what it still reads", desktop.texts(), "before the link", "from the desktop")
		same(w, "bob's devices", bob.deviceNames(), "bob")
		same(w, "what the bridge reads", bridge.texts())

		bob.linkTo(desktop).reads("before the link", "from the desktop", "after the revocation")
	})
}

func TestALinkTicketEnds(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		desktop := w.add("desktop")
		offer := func(ctx context.Context) *node.DeviceLink {
			link, err := ann.LinkDevice(ctx, node.LinkOptions{})
			w.check(err)
			return link
		}
		refuses := func(m *member, link *node.DeviceLink, words string) {
			w.Helper()
			_, err := m.Join(w.Context(), link.Ticket, nil)
			w.refused(err, words)
		}
		ctx, cancel := context.WithCancel(w.Context())
		withdrawn, old := offer(ctx), offer(w.Context())
		cancel()
		refuses(desktop, withdrawn, "stopped waiting")
		refuses(ann, old, "this node made that ticket")
		refuses(bridge, old, "is in \"team\" already")
		refuses(w.foundEncrypted("stranger"), old, "other recovery words")
		w.pass(10 * time.Minute)
		refuses(desktop, old, "over 10 minutes old")
		_, err := old.Wait()
		w.refused(err, "has expired")

		forgotten := offer(w.Context())
		ann.stop()
		ann.start()
		refuses(desktop, forgotten, "not waiting with it")
		if len(desktop.Groups()) > 0 || len(ann.deviceNames()) != 1 {
			w.Fatal("a refused ticket left something behind")
		}
		if _, err = bridge.LinkDevice(w.Context(), node.LinkOptions{}); !errors.Is(err, node.ErrNotAllowed) {
			w.Fatalf("a bridge links: %v", err)
		}
	})
}

func TestOneLinkBringsEveryEncryptedGroup(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ann.say("in team")
		create := func(found func(context.Context, string) (*node.Group, error), name string) {
			g, err := found(w.Context(), name)
			w.check(err)
			_, err = g.Publish(w.Context(), node.Message{Payload: []byte("in " + name)})
			w.check(err)
		}
		create(ann.CreateEncrypted, "family")
		create(ann.Create, "open")
		reads := func(m *member) (texts []string) {
			for _, m.g = range m.Groups() {
				texts = append(texts, m.texts()...)
			}
			return texts
		}
		desktop := ann.linkDevice("desktop")
		same(w, "what the new device reads", reads(desktop), "in family", "in team")
		create(ann.CreateEncrypted, "later")
		same(w, "what it reads after a second link", reads(ann.linkTo(desktop)), "in family", "in later", "in team")
		w.check(ann.RevokeDevice(w.Context(), desktop.ID(), node.RevokeOptions{}))
		w.within(time.Minute, "it is out of all", func() bool { return !slices.ContainsFunc(desktop.Groups(), (*node.Group).IsMember) })
	})
}

func TestASeventeenthDeviceIsRefused(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		for i := range 14 {
			ann.linkDevice(fmt.Sprint("device ", i), noListen).stop()
		}
		spare, err := ann.LinkDevice(w.Context(), node.LinkOptions{})
		w.check(err)
		sixteenth := ann.linkDevice("sixteenth", noListen)
		_, err = ann.LinkDevice(w.Context(), node.LinkOptions{})
		w.refused(err, "at most 16 devices")
		seventeenth := w.add("seventeenth", noListen)
		_, err = seventeenth.Join(w.Context(), spare.Ticket, nil)
		w.refused(err, "at most 16 devices")
		w.check(ann.RevokeDevice(w.Context(), sixteenth.ID(), node.RevokeOptions{}))
		seventeenth.join(spare.Ticket)
	})
}

func TestARevocationKeepsAChildAndMovesItsCut(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		words := ann.saveWords()
		laptop := ann.linkDevice("laptop")
		tablet, watch := laptop.linkDevice("tablet"), laptop.linkDevice("watch")
		laptop.say("one")
		two, three := laptop.say("two"), laptop.say("three")
		for _, m := range []*member{ann, tablet} {
			m.shows("one", "two", "three")
		}
		own := ann.say("mine")
		w.refused(ann.RevokeDevice(w.Context(), laptop.ID(), node.RevokeOptions{Before: []string{own.String()}}), "written by the device \"ann\"")
		w.refused(ann.RevokeDevice(w.Context(), tablet.ID(), node.RevokeOptions{Keep: []node.MemberID{watch.ID(), tablet.ID()}}), "cannot be kept")

		w.check(ann.RevokeDevice(w.Context(), laptop.ID(), node.RevokeOptions{Keep: []node.MemberID{tablet.ID()}, Before: []string{two.Short()}}))
		same(w, "the devices", ann.deviceNames(), "ann", "tablet")
		tablet.shows("one", "mine")
		w.check(ann.RevokeDevice(w.Context(), laptop.ID(), node.RevokeOptions{Keep: []node.MemberID{tablet.ID()}, Before: []string{three.String()}}))
		w.within(time.Minute, "the cut is wider", func() bool { return slices.Contains(tablet.texts(), "two") && len(tablet.texts()) == 3 })

		w.refused(tablet.RevokeDevice(w.Context(), ann.ID(), node.RevokeOptions{Words: strings.Repeat("abandon ", 11) + "about"}), "not this person's")
		w.check(tablet.RevokeDevice(w.Context(), ann.ID(), node.RevokeOptions{Words: words}))
		same(w, "the devices", tablet.deviceNames(), "tablet")
		tablet.say("still here")
	})
}

func TestTheFounderHandsOverAndLeaves(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		bridge := ann.addBridge("bridge")
		ticket := ann.ticket(2)
		bob, cat := w.add("bob").join(ticket), w.add("cat").join(ticket)
		ann.say("hello")
		bob.reads("hello")
		cat.reads("hello")
		words, bobs := ann.saveWords(), bob.saveWords()
		w.refused(ann.g.Handover(w.Context(), bob.ID(), bobs), "not this person's")
		w.refused(ann.g.Handover(w.Context(), bridge.ID(), words), "a bridge never reads")
		w.refused(bob.g.Handover(w.Context(), cat.ID(), bobs), "only the founder")

		w.check(ann.g.Handover(w.Context(), bob.ID(), words))
		w.check(ann.g.Leave(w.Context()))
		w.within(time.Minute, "bob owns it alone", func() bool { return bob.g.Status().Role == "founder" && len(bob.g.Members()) == 3 })
		w.check(bob.g.Promote(w.Context(), cat.ID()))
		bob.say("under new management")
		cat.reads("hello", "under new management")
		w.add("dan").join(cat.ticket(1)).reads("hello", "under new management")
		same(w, "what ann reads", ann.texts(), "hello")
	})
}

func TestAContestedHandoverIsShown(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(2)
		bob, cat := w.add("bob").join(ticket), w.add("cat").join(ticket)
		laptop := ann.linkDevice("laptop")
		words := ann.saveWords()
		w.converge(time.Minute, ann, laptop, bob, cat)
		bobID, catID := bob.ID(), cat.ID()
		bob.stop()
		cat.stop()
		laptop.stop()
		w.check(ann.g.Handover(w.Context(), bobID, words))
		ann.stop()
		laptop.start()
		w.check(laptop.g.Handover(w.Context(), catID, words))
		for _, m := range []*member{ann, bob, cat} {
			m.start()
		}
		w.converge(time.Minute, ann, laptop, bob, cat)
		if !bob.warns("contested") || !cat.warns("contested") || (bob.g.Status().Role == "founder") == (cat.g.Status().Role == "founder") {
			w.Fatalf("bob is %s and cat is %s", bob.g.Status().Role, cat.g.Status().Role)
		}
	})
}

func TestAnyDeviceRenamesItsPerson(t *testing.T) {
	simulate(t, func(w *world) {
		laptop := w.foundEncrypted("ana")
		phone := laptop.linkDevice("phone")
		for _, step := range []struct {
			by   *member
			name string
		}{{phone, "anna"}, {laptop, "ana"}, {phone, "anna"}} {
			w.check(step.by.Rename(w.Context(), step.name))
			w.converge(time.Minute, laptop, phone)
			w.pass(time.Minute)
			for _, device := range []*member{laptop, phone} {
				if got := device.g.People()[0].Name; got != step.name || device.warns("another copy") {
					t.Fatalf("%s shows %q, not %q, and warns %q", device.name, got, step.name, device.Status().Warnings)
				}
			}
		}
	})
}
