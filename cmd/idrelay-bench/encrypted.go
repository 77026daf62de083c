package main

import (
	"errors"
	"fmt"
	"time"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/node"
)

const openGroup = "idrelay, in an open group"

func foundEncrypted(s *stage) member {
	n := openNode(s, s.dir(), true)
	return member{n, must(n.CreateEncrypted(s.ctx, "bench"))}
}

func encryptedPair(s *stage, newReceiver func() func([]byte)) func([]byte) {
	founder := foundEncrypted(s)
	other := join(s, founder.ticket(s, 1), true)
	s.until("a welcome", other.group.MayRead)
	return chainedAmong([]member{founder, other})(s, newReceiver)
}

// encryptedCatchUp ends when the newcomer can read the last message, which takes the welcome, the key, and opening all that came before it.
func encryptedCatchUp(count int) contest {
	newcomers := func(shared *stage, founder member) side {
		founder.fill(shared, count)
		var last node.Entry
		for entry, err := range founder.group.Read(shared.ctx, node.Query{Last: 1}) {
			last = must(entry, err)
		}
		return func(s *stage) []float64 {
			newcomer, ticket := openNode(s, s.dir(), false), founder.ticket(s, 1)
			return []float64{perSecond(count, func() {
				g := must(newcomer.Join(s.ctx, ticket, nil))
				for appended := g.Appended(); ; appended = g.Appended() {
					if entry, _ := g.Find(last.ID.String()); len(entry.Payload) == eventSize {
						return
					}
					await(s, appended)
				}
			})}
		}
	}
	return contest{rows: []row{{"encrypted-catch-up", "events/s", openGroup, false, 0.85}}, sides: func(shared *stage) (ours, peer side) {
		return newcomers(shared, foundEncrypted(shared)), newcomers(shared, found(shared))
	}}
}

// keyChange times the first message after a removal, which makes a key and shares it, against the next one.
// Each device is a person's only one, so there is a recovery key for each too. It needs no network.
func keyChange(devices int) contest {
	name, against := fmt.Sprint("key-change-", devices), "a message under the same key"
	rows := []row{{name + "-time", "ms", against, true, 0}, {name + "-bytes", "B", against, true, 0}}
	return contest{rows: rows, mostRuns: spareReaders, sides: func(shared *stage) (ours, peer side) {
		log, founder, spare := crowdedLog(shared, devices)
		var written int
		log.OnWritten(func(events []*chain.Event) { written = len(chain.Pack(nil, events...)) })
		say := func(s *stage) []float64 {
			began := time.Now()
			must(log.Commit(s.ctx, chain.Draft{Kind: node.DefaultKind, Payload: filler}))
			return []float64{time.Since(began).Seconds() * 1000, float64(written)}
		}
		return func(s *stage) []float64 {
			view := log.View()
			state := view.State().People()
			must(log.Commit(s.ctx, must(state.Remove(state.Person(founder), state.Person(spare[0]), view.Cut))))
			spare = spare[1:]
			return say(s)
		}, say
	}}
}

// spareReaders is how many are there to be removed, one in each run.
const spareReaders = 3

// crowdedLog returns the founder's log of a group that has so many readers once the second of the spare ones is removed.
func crowdedLog(s *stage, readers int) (log *eventstore.Log, founder chain.ID, spare []chain.ID) {
	newcomer := func() people.Newcomer {
		signer := chain.GenerateSigner()
		return people.Newcomer{Signer: signer, Name: "bench", Device: people.Self{Name: "bench", WrapKey: seal.DeviceKey(signer).Public()}, Recovery: words.New().Recovery()}
	}
	self, secret := newcomer(), chain.GenerateSigner()
	store := must(eventstore.Open(s.dir(), self.Signer, eventstore.Options{}))
	s.close(store)
	genesis := must(self.Found("bench", time.Now()))
	log = must(store.Log(genesis.ID))
	check(log.Take(s.ctx, &eventstore.Source{}, genesis))
	last := must(log.Commit(s.ctx, must(log.View().State().OpenInvite(self.Signer.Key(), secret.Key(), readers+1, time.Now().Add(time.Hour)))))
	// The acts are signed here and taken all at once, so that setting up takes one evaluation.
	invite, events := last.Ref(), []*chain.Event(nil)
	for range readers + 1 {
		join := must(newcomer().Join(secret, genesis.ID, invite, time.Now()))
		events, spare = append(events, join), append(spare, join.ID)
		for _, d := range []chain.Draft{group.Admit(join.ID), people.Welcome(&people.Person{ID: join.ID})} {
			last = must(chain.Compose(chain.Header{Group: genesis.ID, Author: last.Author, Tenure: genesis.ID, Seq: last.Seq + 1, Prev: last.ID}, d))
			self.Signer.SignEvents(last)
			events = append(events, last)
		}
	}
	check(log.Take(s.ctx, &eventstore.Source{Complete: true}, events...))
	if len(log.View().State().People().Readers(chain.Circle{})) != readers+2 {
		check(errors.New("not everyone was welcomed"))
	}
	return log, genesis.ID, spare
}
