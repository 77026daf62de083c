package node_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"idrelay/node"
)

func (m *member) post(message node.Message, text string) (node.ID, error) {
	message.Payload = []byte(text)
	receipt, err := m.g.Publish(m.w.Context(), message)
	return receipt.ID, err
}

func (m *member) mustPost(message node.Message, text string) node.ID {
	m.w.Helper()
	id, err := m.post(message, text)
	m.w.check(err)
	return id
}

func (m *member) refusesToPost(channel, because string) {
	m.w.Helper()
	if _, err := m.post(node.Message{Channel: channel}, "misdirected"); err == nil || !strings.Contains(err.Error(), because) {
		m.w.Fatalf("%s wrote to %q: %v, want a refusal with %q", m.name, channel, err, because)
	}
}

func (m *member) makeChannel(name string, with ...*member) {
	m.w.Helper()
	var ids []node.MemberID
	for _, other := range with {
		ids = append(ids, other.ID())
	}
	_, err := m.g.CreateChannel(m.w.Context(), name, ids...)
	m.w.check(err)
}

// finds waits until a query gives just these lines, each "channel: text".
func (m *member) finds(q node.Query, want ...string) {
	m.w.Helper()
	m.w.within(time.Minute, m.name+" finds "+strings.Join(want, ", "), func() bool {
		var got []string
		for _, e := range m.read(q) {
			got = append(got, e.Channel+": "+string(e.Payload))
		}
		return slices.Equal(got, want)
	})
}

func TestTheFounderAndTheBridgeCarryAPrivateChannelAndCannotReadIt(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, readers := w.star("ann", "bo", "cy")
		ann, bo, cy := readers[0], readers[1], readers[2]
		w.converge(time.Minute, ann, bo, cy, bridge)
		bo.makeChannel("surprise", cy)
		bo.mustPost(node.Message{Channel: "surprise"}, "cake for ann")
		_, file, err := bo.g.PublishFile(w.Context(), node.Message{Channel: "#Surprise", Payload: []byte("cake.jpg")}, strings.NewReader("three tiers"))
		w.check(err)
		cy.finds(node.Query{Channel: "surprise"}, "surprise: cake for ann", "surprise: cake.jpg")
		_, err = cy.g.Fetch(w.Context(), file.Blob.String(), nil)
		w.check(err)
		w.converge(time.Minute, ann, bo, cy, bridge)
		if _, err := ann.g.Fetch(w.Context(), file.Blob.String(), nil); err == nil {
			t.Error("the founder fetched the file")
		}
		ann.finds(node.Query{})
		if s := ann.g.Status(); s.Unopened != 0 {
			t.Errorf("the founder waits for %d messages that are not for her", s.Unopened)
		}
		for _, m := range []*member{ann, bo, cy, bridge} {
			_, err := m.g.Conversations(w.Context(), true)
			w.check(errors.Join(err, m.g.MarkRead(w.Context(), "", 0)))
			m.holdsNone("surprise", "cake", "three tiers")
		}

		// Someone who is added reads the history, and someone who is removed nothing more, until added again.
		if _, err := cy.g.AddToChannel(w.Context(), "surprise", ann.ID()); !errors.Is(err, node.ErrNotAllowed) {
			t.Errorf("someone who did not make the channel added to it: %v", err)
		}
		_, err = bo.g.RemoveFromChannel(w.Context(), "surprise", cy.ID())
		w.check(err)
		bo.mustPost(node.Message{Channel: "surprise"}, "without cy")
		_, err = bo.g.AddToChannel(w.Context(), "surprise", ann.ID())
		w.check(err)
		all := []string{"surprise: cake for ann", "surprise: cake.jpg", "surprise: without cy"}
		ann.finds(node.Query{}, all...)
		w.converge(time.Minute, ann, bo, cy, bridge)
		cy.finds(node.Query{}, all[:2]...)
		cy.refusesToPost("surprise", "no longer in the private channel")
		_, err = bo.g.AddToChannel(w.Context(), "surprise", cy.ID())
		w.check(err)
		cy.finds(node.Query{}, all...)

		_, err = cy.g.LeaveChannel(w.Context(), "surprise")
		w.check(err)
		cy.stop()
		cy.start()
		cy.refusesToPost("SURPRISE", "no longer in the private channel")
	})
}

func TestChannelsOfOneNameAreToldApart(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, readers := w.star("ann", "bo", "cy", "di")
		ann, bo, cy, di := readers[0], readers[1], readers[2], readers[3]
		w.converge(time.Minute, append(readers, bridge)...)
		di.mustPost(node.Message{Channel: "plans"}, "public")
		bo.finds(node.Query{}, "plans: public")
		ann.makeChannel("plans", bo, di)
		ann.mustPost(node.Message{Channel: "plans"}, "ann's")
		bo.finds(node.Query{}, "plans~public: public", "plans: ann's")
		bo.finds(node.Query{Channel: "plans"}, "plans: ann's")
		bo.finds(node.Query{Channel: "plans~public"}, "plans~public: public")
		di.finds(node.Query{Channel: "plans"}, "plans: ann's")
		di.refusesToPost("plans", "plans~private")
		cy.refusesToPost("plans~private", "no private channel")

		cy.makeChannel("plans", bo)
		cy.mustPost(node.Message{Channel: "plans"}, "cy's")
		w.within(time.Minute, "bo has all three", func() bool { return len(bo.read(node.Query{Channel: "plans"})) == 3 })
		bo.refusesToPost("plans", "several private channels")
		for _, e := range bo.read(node.Query{}) {
			bo.mustPost(node.Message{Channel: e.Channel}, "to "+string(e.Payload))
		}
		ann.finds(node.Query{}, "plans~public: public", "plans: ann's", "plans~public: to public", "plans: to ann's")
		cy.finds(node.Query{Channel: "plans"}, "plans: cy's", "plans: to cy's")
		for _, name := range []string{"general", "#General", "@bo", "x~public", " ", "Plans"} {
			if _, err := ann.g.CreateChannel(w.Context(), name, bo.ID()); err == nil {
				t.Errorf("a private channel is called %q", name)
			}
		}
	})
}

func TestTheNameOfAPrivateChannelThatCeasesToCountIsNotAPublicOne(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, readers := w.star("ann", "bo", "cy")
		ann, bo, cy := readers[0], readers[1], readers[2]
		w.converge(time.Minute, ann, bo, cy, bridge)
		w.shape([][2]*member{{bo, bridge}, {cy, bridge}}, ann, bo, cy, bridge)
		bo.makeChannel("plans", cy)
		bo.mustPost(node.Message{Channel: "plans"}, "hush")
		cy.finds(node.Query{}, "plans: hush")
		w.check(ann.g.Remove(w.Context(), bo.ID()))
		w.shape([][2]*member{{ann, bridge}, {cy, bridge}}, ann, bo, cy, bridge)
		cy.finds(node.Query{})
		cy.stop()
		cy.start()
		cy.refusesToPost("plans", "no longer counts")
		cy.unread(map[string]int{})
	})
}

func TestADirectConversationReachesBothPeoplesDevicesAndNobodyElse(t *testing.T) {
	simulate(t, func(w *world) {
		ann := w.foundEncrypted("ann")
		ticket := ann.ticket(2)
		bo, cy := w.add("bo").join(ticket), w.add("cy").join(ticket)
		w.within(time.Minute, "both are welcomed", func() bool { return bo.g.MayRead() && cy.g.MayRead() })
		phone, bridge := cy.linkDevice("phone"), ann.addBridge("bridge")
		w.converge(time.Minute, ann, bo, cy, phone, bridge)
		toCy, err := bo.g.Direct("cy")
		w.check(err)
		toBo, err := phone.g.Direct("bo")
		w.check(err)
		asked := bo.mustPost(node.Message{Channel: toCy}, "lunch?")
		phone.finds(node.Query{Channel: "@bo"}, toBo+": lunch?")
		if _, err := phone.post(node.Message{ReplyTo: asked, Channel: "general"}, "misdirected"); err == nil {
			t.Error("a reply left its conversation")
		}
		phone.mustPost(node.Message{ReplyTo: asked}, "yes")
		bo.finds(node.Query{Channel: toCy}, toCy+": lunch?", toCy+": yes")
		if got := bo.read(node.Query{}); got[0].To != got[1].Person || got[1].To != got[0].Person || got[1].ReplyTo != asked || !got[1].Private {
			t.Errorf("got %+v", got)
		}
		w.converge(time.Minute, ann, bo, cy, phone, bridge)
		ann.finds(node.Query{})
		bo.refusesToPost("@bridge", "is a bridge")
		bo.refusesToPost("@nobody", "not a member")

		// The founder cannot read it, and can still have it erased.
		w.check(ann.g.Delete(w.Context(), asked))
		cy.finds(node.Query{}, toBo+": ", toBo+": yes")
	})
}

func TestASlipInAnAddressNeverMakesAPublicChannel(t *testing.T) {
	simulate(t, func(w *world) {
		_, readers := w.star("ann", "bo", "cy")
		ann, bo, cy := readers[0], readers[1], readers[2]
		w.converge(time.Minute, readers...)
		heard := cy.follow(node.Query{Channel: "#Plans", Follow: true})
		bo.makeChannel("plans", cy)
		near := []string{"plans~Private", "'plans'", `"#plans"`, "“plans”", "«plans»"}
		for _, address := range append(near, "#@cy") {
			bo.mustPost(node.Message{Channel: address}, "hush")
		}
		for _, address := range []string{"plans~privat", "plans ~ private", "plans~3fa94c01", "plans～private", "＠cy", "'@cy'", "unheard~priv"} {
			bo.refusesToPost(address, "is neither")
		}
		if _, err := bo.g.Direct("@cy"); err != nil {
			t.Error(err)
		}
		bo.mustPost(node.Message{Channel: "a~b~public"}, "meant")
		w.converge(time.Minute, readers...)
		ann.finds(node.Query{}, "a~b~public: meant")
		w.within(time.Minute, "a follower from before turns to the private channel", func() bool { return len(heard()) == len(near) })
	})
}

func TestAMakerWhoHasLeftKeepsTheListAndCanUseTheNameAgain(t *testing.T) {
	simulate(t, func(w *world) {
		_, readers := w.star("ann", "bo")
		ann, bo := readers[0], readers[1]
		w.converge(time.Minute, readers...)
		ann.makeChannel("plans", bo)
		_, err := ann.g.LeaveChannel(w.Context(), "plans")
		w.check(err)
		left, err := ann.g.RemoveFromChannel(w.Context(), "plans", bo.ID())
		if w.check(err); len(left.People) != 0 {
			t.Errorf("it still has %v", left.People)
		}
		_, err = ann.g.AddToChannel(w.Context(), "plans", ann.ID())
		w.check(err)
		ann.mustPost(node.Message{Channel: "plans"}, "back")
		_, err = ann.g.LeaveChannel(w.Context(), "plans")
		w.check(err)
		ann.makeChannel("plans")
		ann.mustPost(node.Message{Channel: "plans"}, "afresh")
		ann.finds(node.Query{Channel: "plans"}, "plans: afresh")
	})
}
