package edge_test

import (
	"testing"
	"time"

	qr "idrelay/node/edge/internal/quickring"
)

// endedWith checks that the connection has closed, and for which reasons that were pushed.
func (c *client) endedWith(d device, reasons ...qr.SessionRevokeReason) {
	c.Helper()
	c.equal("closed", c.closed(), true)
	var got []qr.SessionRevokeReason
	for _, push := range pushed(c, (*qr.Envelope).GetDSessionRevoked) {
		c.equal("who was revoked", []any{push.AccountId, push.DeviceId, push.RevokedAtMs > 0}, []any{d.Account, d.Device, true})
		got = append(got, push.Reason)
	}
	c.equal("the reasons", got, reasons)
}

func TestADeviceIsToldThatItIsRevokedButNotThatAHostHasGone(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		d := west.account("a", east)
		tablet := west.pair(d)
		w.settle()
		near, far, other := west.login(tablet), east.login(tablet), east.login(d)
		must(west.Revoke(w.Context(), "a", "tablet"))
		w.settle()
		near.endedWith(tablet, qr.SessionRevokeReason_REVOKED_BY_OWNER)
		far.endedWith(tablet, qr.SessionRevokeReason_REVOKED_BY_OWNER)
		other.ok(&qr.TPing{})
		must(west.SetHost(w.Context(), "a", east.config.Name, false))
		w.settle()
		other.endedWith(d)
	})
}

func TestARemovedAccountEndsOnEveryHost(t *testing.T) {
	simulate(t, func(w *world) {
		west, bridge, east := w.bridged()
		a, b := west.account("a", east), west.account("b")
		must(west.AcceptContact(w.Context(), "a", "b"))
		must(west.AcceptContact(w.Context(), "b", "a"))
		near, friend := west.login(a), west.login(b)
		since := friend.subscribe(dm(a, b)).ServerTimeMs
		near.publish(dm(a, b), "farewell")
		near.ok(value(dm(a, b), "mood", "calm"))
		w.settle()
		_, err := bridge.RemoveAccount(w.Context(), "a")
		w.equal("a member that is no host removes it", err != nil, true)

		// A device that is paired meanwhile does not outlive the account.
		w.cutOff(west)
		tablet := west.pair(a)
		must(east.RemoveAccount(w.Context(), "a"))
		w.settle()
		near.endedWith(a, qr.SessionRevokeReason_DEVICE_REMOVED)
		for _, s := range []*site{west, east} {
			s.stranger().expelled(hello(a, nil), qr.ErrorCode_AUTH_INVALID)
			s.stranger().expelled(hello(tablet, nil), qr.ErrorCode_AUTH_INVALID)
			w.equal("accounts", len(must(s.Accounts())), 1)
		}
		friend.refused(post(dm(a, b), "hello?"), qr.ErrorCode_TOPIC_UNAUTHORIZED)
		w.equal("what was sent before", friend.missed(dm(a, b), since), []string{"farewell"})
		w.equal("last values", west.login(b).retained(dm(a, b)), []string{})
		w.equal("contacts", must(west.RemoveContact(w.Context(), "b", a.Account)).Contacts, []string{})
		w.equal("the name is free", west.account("a").Account != a.Account, true)
	})
}

func TestWithdrawnConsentStopsNewMessagesAndKeepsTheOld(t *testing.T) {
	simulate(t, func(w *world) {
		west, _, east := w.bridged()
		a, b := west.account("a"), east.account("b")
		w.settle()
		must(west.AcceptContact(w.Context(), "a", "b"))
		w.settle()
		since, sender := time.Now().UnixMilli()-1, east.login(b)
		sender.publish(dm(a, b), "welcome")
		w.settle()

		w.cutOff(west)
		w.equal("contacts", must(west.RemoveContact(w.Context(), "a", "b")).Contacts, []string{})
		reader := west.login(a)
		reader.subscribe(dm(a, b))
		sender.publish(dm(a, b), "before the news arrived")
		w.settle()
		reader.hears()
		sender.refused(post(dm(a, b), "unwelcome"), qr.ErrorCode_TOPIC_UNAUTHORIZED)
		sender.refused(ephemeral(dm(a, b), "unwelcome"), qr.ErrorCode_TOPIC_UNAUTHORIZED)
		w.equal("catch-up", reader.missed(dm(a, b), since), []string{"welcome"})
		_, err := west.RemoveContact(w.Context(), "a", "b")
		w.equal("removing twice fails", err != nil, true)

		must(west.AcceptContact(w.Context(), "a", "b"))
		w.settle()
		sender.publish(dm(a, b), "welcome again")
		w.settle()
		heard := texts(reader.deliveries())
		w.equal("the latest", heard[len(heard)-1], "welcome again")
	})
}
