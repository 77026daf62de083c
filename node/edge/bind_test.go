package edge_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/ops"
)

func (s *site) say(channel, text string) node.ID {
	return must(s.group().Publish(s.w.Context(), node.Message{Channel: channel, Payload: []byte(text)})).ID
}

// reads returns a channel's chat as a log shows it.
func (s *site) reads(channel string) (lines []string) {
	for e, err := range s.group().Read(s.w.Context(), node.Query{Channel: channel}) {
		if s.w.check(err); e.Kind == node.DefaultKind && !e.Deleted {
			lines = append(lines, ops.Byline(s.group(), e)+": "+string(e.Payload))
		}
	}
	return lines
}

func (s *site) boundTo(channel string) []string {
	return must(ops.WithBindings(s.group(), must(s.group().Conversation(channel)))).Bound
}

// holds reports whether a node's history has some text in the clear.
func (s *site) holds(text string) bool {
	var history strings.Builder
	must(s.group().Export(s.w.Context(), &history))
	return strings.Contains(history.String(), text)
}

func (s *site) forgeUnbinding(d device) {
	for e, err := range s.group().Records("edge.account.bind") {
		s.w.check(err)
		s.record("unbind", fields{1: d.Account, 11: []node.ID{e.ID}})
	}
}

// encrypted returns an encrypted group's two readers and its bridge.
func (w *world) encrypted() (home, bridge, guest *site) {
	home, bridge, guest = w.site(listening, unlimited), w.site(listening, unlimited), w.site(unlimited)
	g := must(home.Node.CreateEncrypted(w.Context(), "team"))
	must(bridge.Node.Join(w.Context(), must(g.Invite(w.Context(), node.InviteOptions{Bridge: true})).Ticket, nil))
	must(guest.Node.Join(w.Context(), must(g.Invite(w.Context(), node.InviteOptions{})).Ticket, nil))
	w.until("the guest reads", guest.group().MayRead)
	w.settle()
	return home, bridge, guest
}

func TestABoundFeedAndItsChannelAreOneConversation(t *testing.T) {
	for name, sites := range map[string]func(*world) (*site, *site, *site){
		"open": func(w *world) (*site, *site, *site) { return w.bridged() }, "encrypted": (*world).encrypted,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				west, _, east := sites(w)
				w1, e1 := west.config.Name, east.config.Name
				d := west.account("shop", east)
				near, far := west.login(d), east.login(d)
				since := near.subscribe(d.feed()).ServerTimeMs
				far.subscribe(d.feed())
				east.say("orders", "earlier")
				near.publish(d.feed(), "unbound")
				w.settle()
				w.equal("the channel", must(west.Bind(w.Context(), "shop", "orders")).Channel, "orders")
				w.settle()
				w.equal("the members are shown", east.boundTo("orders"), []string{"shop"})

				receipt := near.ok(postAs("1", d.feed(), "two loaves")).GetRPublish()
				w.settle()
				w.equal("a retry on the other host", far.ok(postAs("1", d.feed(), "two loaves")).GetRPublish().MessageId, receipt.MessageId)
				east.say("general", "elsewhere")
				east.say("orders", "coming up")
				w.settle()
				far.publish(d.feed(), "thanks")
				w.settle()
				want := []string{"unbound", "two loaves", "coming up", "thanks"}
				onWest, onEast := near.deliveries(), far.deliveries()
				for i, got := range [][]*qr.DDeliver{onWest, onEast} {
					w.equal("live", texts(got), want)
					w.equal("a client's", []string{got[1].MessageId, got[1].SenderAccountId, got[1].SenderDeviceId}, []string{receipt.MessageId, d.Account, d.Device})
					w.equal("a member's", []string{got[2].MessageId, got[2].SenderAccountId, got[2].GetPayloadType()},
						[]string{onWest[2].MessageId, east.Node.ID().String(), "text/plain; author=" + e1})
					s := []*site{west, east}[i]
					w.equal("the log", s.reads("orders"), []string{e1 + ": earlier", "shop (via " + w1 + "): two loaves", e1 + ": coming up", "shop (via " + e1 + "): thanks"})
				}

				east.stop()
				regretted := west.say("orders", "regretted")
				west.say("orders", "while it was down")
				w.check(west.group().Delete(w.Context(), regretted))
				east.start()
				w.settle()
				for _, s := range []*site{west, east} {
					w.equal("catch-up", s.login(d).missed(d.feed(), since), append(want, "while it was down"))
				}

				near.deliveries()
				w.equal("bound", must(east.Unbind(w.Context(), "shop")).Bound, false)
				w.settle()
				west.say("orders", "among ourselves")
				near.publish(d.feed(), "its own again")
				w.settle()
				near.hears("its own again")
				w.equal("the log's length", len(east.reads("orders")), 6)
				w.equal("the members are shown", west.boundTo("orders"), []string{})
			})
		})
	}
}

func TestAccountsOnOneChannelHearEachOtherOnce(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		a, b := west.account("a", east), east.account("b", west)
		must(west.Bind(w.Context(), "a", "general"))
		must(east.Bind(w.Context(), "b", "general"))
		w.settle()
		var clients []*client
		for _, s := range []*site{west, east} {
			for _, d := range []device{a, b} {
				clients = append(clients, s.login(d))
				clients[len(clients)-1].subscribe(d.feed())
			}
		}
		w.cutOff(west)
		clients[0].ok(postAs("1", a.feed(), "a"))
		clients[2].ok(postAs("1", a.feed(), "a"))
		clients[3].ok(postAs("1", b.feed(), "b"))
		w.settle()
		for _, c := range clients {
			w.equal("deliveries", sorted(texts(c.deliveries())), "a b")
		}
		for _, s := range w.sites {
			w.equal("the log", len(s.reads("general")), 3)
		}
	})
}

func TestWhatIsNoTextStaysOutOfTheChannelsChat(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.site(unlimited)
		d := s.account("a")
		must(s.Bind(w.Context(), "a", "general"))
		c := s.login(d)
		since := c.subscribe(d.feed()).ServerTimeMs
		c.publish(d.feed(), "\xff")
		c.ok(&qr.TPublish{Topic: d.feed(), Payload: []byte("sealed"), PayloadType: new("qr.seal/box")})
		c.ok(ephemeral(d.feed(), "typing"))
		c.ok(value(d.feed(), "", "away"))
		longest := strings.Repeat("x", node.MaxPayload)
		c.ok(&qr.TPublish{Topic: d.feed(), Payload: []byte(longest), PayloadType: new(strings.Repeat("t", 128)), ClientMessageId: new(strings.Repeat("i", 512))})
		c.refused(&qr.TPublish{Topic: d.feed(), PayloadType: new(strings.Repeat("t", 129))}, qr.ErrorCode_MALFORMED_ENVELOPE)
		got := c.deliveries()
		w.equal("the feed", []any{len(got), got[0].PayloadType, got[1].GetPayloadType()}, []any{5, nil, "qr.seal/box"})
		w.equal("catch-up", len(c.missed(d.feed(), since)), 3)
		w.equal("the chat", len(s.reads("general")), 1)
	})
}

func TestOnlyAHostIsShownAsSpeakingForAnAccount(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("shop")
		must(west.Bind(w.Context(), "shop", "general"))
		c := west.login(d)
		c.subscribe(d.feed())
		w.settle()
		_, err := east.Bind(w.Context(), "shop", "mine")
		w.equal("binding is refused", err != nil, true)
		must(east.group().Publish(w.Context(), node.Message{Payload: []byte("free bread"), Client: chain.Encode(fields{1: d.Account, 2: d.Device})}))
		w.settle()
		w.equal("the log", west.reads("general"), []string{east.config.Name + ": free bread"})
		w.equal("the sender", c.deliveries()[0].SenderAccountId, east.Node.ID())
	})
}

func TestABridgeGainsNothingByHostingABoundAccount(t *testing.T) {
	simulate(t, func(w *world) {
		home, bridge, guest := w.encrypted()
		d := home.account("shop", bridge)
		own, throughBridge := bridge.mint(d), bridge.pair(d)
		w.settle()
		pairedByIt := home.pair(throughBridge)
		subscribers := []*client{bridge.login(d), home.login(own), home.login(throughBridge), home.login(pairedByIt)}
		for _, c := range subscribers {
			c.subscribe(d.feed())
		}
		_, err := bridge.Bind(w.Context(), "shop", "general")
		w.equal("a bridge binds", err == nil, false)
		must(home.Bind(w.Context(), "shop", "payroll"))
		w.settle()
		w.equal("what the bridge knows", must(bridge.Accounts())[0].Channel, "")
		_, err = bridge.Unbind(w.Context(), "shop")
		w.equal("a bridge unbinds", err == nil, false)
		bridge.forgeUnbinding(d)
		w.settle()

		c := home.login(d)
		c.subscribe(d.feed())
		c.publish(d.feed(), "secret from a client")
		c.ok(value(d.feed(), "", "secret value"))
		c.ok(ephemeral(d.feed(), "secret in passing"))
		guest.say("payroll", "secret from a member")
		w.settle()
		w.pass(15 * time.Second)
		w.equal("deliveries", len(c.deliveries()), 4)
		for _, c := range subscribers {
			w.equal("closed", c.closed(), true)
			c.hears()
		}
		for _, c := range []*client{bridge.login(d), home.login(own), home.login(throughBridge), home.login(pairedByIt)} {
			c.refused(&qr.TSubscribe{Topic: d.feed()}, qr.ErrorCode_TOPIC_UNAUTHORIZED)
			c.refused(post(d.feed(), "x"), qr.ErrorCode_TOPIC_UNAUTHORIZED)
			c.publish("account/"+d.Account+"/broadcast", "other topics go on")
		}
		w.settle()
		must(home.Unbind(w.Context(), "shop"))
		c.ok(value(d.feed(), "later", "unbound"))
		w.settle()
		w.pass(15 * time.Second)
		for _, s := range []*site{home, bridge} {
			w.equal("last values after the unbinding", s.login(d).retained(d.feed()), []string{"unbound"})
		}
		w.equal("the check finds what is in the clear", bridge.holds("other topics go on"), true)
		w.equal("the bridge's history", bridge.holds("secret") || bridge.holds("payroll"), false)
		for path, content := range bridge.files() {
			w.equal(path+" has a secret", strings.Contains(content, "secret "), false)
		}
	})
}

func TestABridgesUnbindingDoesNotCountOnceItIsRemoved(t *testing.T) {
	simulate(t, func(w *world) {
		home, bridge, _ := w.encrypted()
		d := home.account("shop", bridge)
		must(home.Bind(w.Context(), "shop", "payroll"))
		w.settle()
		bridge.forgeUnbinding(d)
		w.settle()
		w.check(home.group().Remove(w.Context(), bridge.Node.ID()))
		home.stop()
		home.start()
		w.equal("the channel", must(home.Accounts())[0].Channel, "payroll")
	})
}

func TestAFeedHasWhatCameToItsHostBeforeTheNotice(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("shop", east)
		since := time.Now().UnixMilli()
		w.cutOff(west)
		east.say("general", "before")
		w.pass(time.Second)
		must(west.Bind(w.Context(), "shop", "general"))
		w.pass(time.Second)
		east.say("general", "after")
		w.settle()
		for _, s := range []*site{west, east} {
			w.equal("catch-up", s.login(d).missed(d.feed(), since), []string{"after"})
		}
	})
}

func TestAPrivateChannelsFeedIsServedOnlyByItsReaders(t *testing.T) {
	simulate(t, func(w *world) {
		home, _, guest := w.encrypted()
		d := home.account("shop", guest)
		must(home.group().CreateChannel(w.Context(), "board"))
		must(home.Bind(w.Context(), "shop", "board"))
		w.settle()
		feed := &qr.TSubscribe{Topic: d.feed()}
		guest.login(d).refused(feed, qr.ErrorCode_TOPIC_UNAUTHORIZED)
		c := home.login(d)
		c.subscribe(d.feed())
		c.publish(d.feed(), "for the board")
		_, rebinding := guest.Bind(w.Context(), "shop", "board")
		_, unbinding := guest.Unbind(w.Context(), "shop")
		_, unnamed := home.Bind(w.Context(), "shop", " ")
		w.equal("refused", []bool{errors.Is(rebinding, node.ErrNotAllowed), errors.Is(unbinding, node.ErrNotAllowed), unnamed != nil}, []bool{true, true, true})
		guest.say("board", "in a public namesake")
		w.settle()
		c.hears("for the board")
		w.equal("the outsider's log", guest.reads("board"), []string{guest.config.Name + ": in a public namesake"})

		c.ok(value(d.feed(), "", "in session"))
		must(home.group().AddToChannel(w.Context(), "board", guest.Node.ID()))
		w.settle()
		w.until("a new reader has the last value", func() bool { return len(guest.login(d).retained(d.feed())) == 1 })
		far := guest.login(d)
		far.retained(d.feed())
		c.publish(d.feed(), "with the guest")
		w.settle()
		far.hears("with the guest")

		must(home.group().RemoveFromChannel(w.Context(), "board", guest.Node.ID()))
		w.settle()
		c.publish(d.feed(), "without")
		w.settle()
		w.equal("closed", far.closed(), true)
		far.hears()
		guest.login(d).refused(feed, qr.ErrorCode_TOPIC_UNAUTHORIZED)
	})
}

func TestAHostThatBindsAgainMovesTheFeed(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("shop", east)
		w.cutOff(west)
		must(west.Bind(w.Context(), "shop", "one"))
		must(east.Bind(w.Context(), "shop", "two"))
		w.settle()
		w.equal("after a partition", must(west.Accounts())[0].Channel, must(east.Accounts())[0].Channel)
		must(east.Bind(w.Context(), "shop", "three"))
		w.settle()
		c := west.login(d)
		c.subscribe(d.feed())
		for _, channel := range []string{"one", "two", "three"} {
			east.say(channel, channel)
		}
		w.settle()
		c.hears("three")
		must(west.Unbind(w.Context(), "shop"))
		w.equal("an earlier binding comes back", must(west.Accounts())[0].Bound, false)
	})
}
