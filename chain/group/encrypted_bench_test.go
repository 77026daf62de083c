package group

import (
	"fmt"
	"testing"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
)

// A crowd is an encrypted group in which each person has two devices, and every tenth has revoked a third.
type crowd struct {
	id      chain.ID
	founder *vectorChain
	acts    []*Act
}

func bySeq(a, b chain.Ref) bool { return a.Seq <= b.Seq }

func (c *crowd) take(e *chain.Event, err error) *chain.Event {
	act, _, failure := Encrypted.Parse(e)
	if err != nil || failure != nil {
		panic(fmt.Sprint(err, failure))
	}
	c.acts = append(c.acts, act)
	return e
}

func (c *crowd) write(by *vectorChain, kind string, fields ...any) *chain.Event {
	return c.take(by.next(chain.Draft{Kind: kind, Payload: chain.Encode(fields)}), nil)
}

func newCrowd(devices int) *crowd {
	c, none, now := new(crowd), []any{}, time.UnixMilli(0)
	self := people.Self{Name: "device", WrapKey: make([]byte, people.WrapKeySize)}
	newcomer := func() people.Newcomer {
		return people.Newcomer{Signer: chain.GenerateSigner(), Name: "someone", Device: self, Recovery: people.Recovery{WrapKey: self.WrapKey}}
	}
	founder, secret := newcomer(), chain.GenerateSigner()
	genesis := c.take(founder.Found("crowd", now))
	c.id, c.founder = genesis.ID, &vectorChain{founder.Signer, genesis.ID, genesis}
	for i := range devices / 2 {
		invite, n := c.write(c.founder, people.KindInvite, none, secret.Key(), 1, 0, false, chain.ID{}), newcomer()
		join := c.take(n.Join(secret, c.id, invite.Ref(), now))
		c.write(c.founder, people.KindAdmit, join.ID)
		c.write(c.founder, people.KindWelcome, join.ID)
		first := &vectorChain{n.Signer, c.id, join}
		enrol := func() chain.ID {
			device := c.take(people.NewDevice(chain.GenerateSigner(), self, c.id, join.ID, join.ID, now))
			c.write(first, people.KindEnrol, join.ID, device.ID, none)
			return device.ID
		}
		if enrol(); i%10 == 0 {
			c.write(first, people.KindRevoke, join.ID, enrol(), none, none, none, none)
		}
	}
	return c
}

func BenchmarkAnEncryptedGroup(b *testing.B) {
	for _, devices := range []int{100, 1000, 4000} {
		c := newCrowd(devices)
		last := len(c.acts) - 1
		before := Evaluate(c.id, c.acts[:last], bySeq)
		if got := before.With(c.acts[last:], bySeq).Size(); got != devices+1 {
			b.Fatalf("%d members", got)
		}
		b.Run(fmt.Sprint("evaluate/", devices), func(b *testing.B) {
			for b.Loop() {
				Evaluate(c.id, c.acts, bySeq)
			}
		})
		b.Run(fmt.Sprint("one more act/", devices), func(b *testing.B) {
			for b.Loop() {
				after := before.With(c.acts[last:], bySeq)
				after.ChangedSince(before)
				after.RecountedSince(before)
			}
		})
	}
}
