package eventstore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore/internal/faultfs"
	"idrelay/eventstore/internal/link"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// found opens a store whose node has founded a group.
func found(t testing.TB, dir string, options ...Options) (*Store, *Log) {
	t.Helper()
	signer := chain.NewSigner([32]byte{7})
	s := open(t, dir, signer, append(options, Options{})[0])
	if logs := s.Logs(); len(logs) > 0 {
		return s, logs[0]
	}
	genesis, err := group.NewGenesis(signer, "test", "founder", epoch)
	check(t, err)
	l := logOf(t, s, genesis.ID)
	check(t, l.Take(t.Context(), &Source{}, genesis))
	return s, l
}

func message(text string) chain.Draft {
	return chain.Draft{Kind: "chat.message", Payload: []byte(text)}
}

func say(t testing.TB, l *Log, draft chain.Draft) *chain.Event {
	t.Helper()
	e, err := l.Commit(t.Context(), draft)
	check(t, err)
	return e
}

// A stranger is a member of a log's group whose events the test makes.
type stranger struct {
	t      *testing.T
	signer *chain.Signer
	last   *chain.Event
}

func admitStranger(t *testing.T, l *Log) *stranger {
	t.Helper()
	secret, s := chain.GenerateSigner(), &stranger{t: t, signer: chain.GenerateSigner()}
	draft, err := l.View().State().OpenInvite(l.store.signer.Key(), secret.Key(), 1, epoch)
	check(t, err)
	s.last, err = group.NewJoin(s.signer, secret, l.id, say(t, l, draft).Ref(), "stranger", epoch)
	check(t, err)
	check(t, l.Take(t.Context(), &Source{Complete: true}, s.last))
	say(t, l, group.Admit(s.last.ID))
	return s
}

func (s *stranger) write(draft chain.Draft, after ...chain.Ref) *chain.Event {
	e, err := chain.Compose(chain.Header{
		Group: s.last.Group, Author: s.signer.Key(), Tenure: s.last.Ref().Tenure, Seq: s.last.Seq + 1, Prev: s.last.ID, After: after,
	}, draft)
	check(s.t, err)
	s.signer.SignEvents(e)
	s.last = e
	return e
}

func (s *stranger) source() *Source { return &Source{Via: Gossip, Sender: s.signer.Key()} }

func TestQueuedWritesShareOneSync(t *testing.T) {
	dir := t.TempDir()
	disk := faultfs.New(dir)
	_, l := found(t, dir, Options{disk: disk})
	entered, release, commits := make(chan struct{}), make(chan struct{}), 0
	disk.Inject(func(op, _ string) (bool, error) {
		if op != "sync" {
			return true, nil
		}
		if commits++; commits == 1 {
			close(entered)
			<-release
		}
		return true, nil
	})
	var heard []*chain.Event
	l.OnWritten(func(events []*chain.Event) { heard = append(heard, events...) })
	first, err := l.Write(t.Context(), message("first"))
	check(t, err)
	<-entered
	var last *Pending
	for range 200 {
		last, err = l.Write(t.Context(), message("queued"))
		check(t, err)
	}
	select {
	case <-first.Done():
		t.Fatal("acknowledged before the sync")
	default:
	}
	// No reader waits for the sync either.
	if len(heard) > 0 || len(readAll(t, l, l.Read(0))) != 1 || l.Waiting()+len(l.Missing(nil, 1))+len(l.WaitingBlobs()) > 0 || l.SawDamage() {
		t.Fatal("visible before the sync")
	}
	close(release)
	check(t, last.Wait(t.Context()))
	if commits != 2 || len(heard) != 201 || chain.Verify(heard...) != nil || last.Event.Seq != 201 {
		t.Fatalf("%d commits, %d events heard of, last seq %d", commits, len(heard), last.Event.Seq)
	}
}

func TestAFailedSyncIsNeverAcknowledged(t *testing.T) {
	for _, saved := range []bool{false, true} {
		t.Run(fmt.Sprint("saved=", saved), func(t *testing.T) {
			dir := t.TempDir()
			disk := faultfs.New(dir)
			s, l := found(t, dir, Options{disk: disk})
			say(t, l, message("safe"))
			broken := errors.New("input/output error")
			disk.Inject(func(op, _ string) (bool, error) {
				if op == "sync" {
					return saved, broken
				}
				return true, nil
			})
			l.OnWritten(func([]*chain.Event) { t.Error("the network heard of it") })
			_, err := l.Commit(t.Context(), message("lost"))
			disk.Inject(nil)
			_, next := l.Commit(t.Context(), message("would take the same seq"))
			if !errors.Is(err, broken) || !errors.Is(next, broken) || len(readAll(t, l, l.Read(0))) != 2 {
				t.Fatalf("got %v, then %v", err, next)
			}
			check(t, s.Close())

			_, l = found(t, dir, Options{disk: disk})
			last := say(t, l, message("after the restart"))
			_, l = found(t, dir, Options{disk: disk.PowerCut(rand.New(rand.NewPCG(1, 1)))})
			if l.View().Branches(l.id) != 1 || !l.View().Has(last.Ref()) {
				t.Fatal("the chain forked")
			}
			verifies(t, l)
		})
	}
}

func TestAStoreFromANewerVersionIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "FORMAT"), fmt.Appendf(nil, formatLine, FormatVersion+1), 0o600))
	_, err := Open(dir, chain.GenerateSigner(), Options{})
	if files, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "upgrade") || len(files) != 1 {
		t.Fatalf("got %v, and files %v", err, files)
	}
}

func TestTheWaitingPoolIsBoundedForEachSender(t *testing.T) {
	_, l := found(t, t.TempDir())
	flooder, honest := admitStranger(t, l), admitStranger(t, l)
	gap, early := honest.write(message("late")), honest.write(message("early"))
	check(t, l.Take(t.Context(), honest.source(), early))

	withheld, source, stalled := flooder.write(message("withheld")), flooder.source(), false
	for range 20 {
		var flood []*chain.Event
		for range 10 {
			flood = append(flood, flooder.write(message(strings.Repeat("x", 60<<10))))
		}
		p, err := l.Add(t.Context(), source, flood...)
		check(t, errors.Join(err, p.Wait(t.Context())))
		stalled = stalled || p.Stalled
	}
	missing := l.Missing(new(honest.signer.Key()), 10)
	if waiting := l.Waiting(); !stalled || waiting > 1+link.SenderShare/(60<<10) || len(missing) != 1 || missing[0] != gap.Ref() {
		t.Fatalf("stalled %t, %d waiting, missing %v", stalled, waiting, missing)
	}
	check(t, l.Take(t.Context(), honest.source(), gap, withheld))
	if !l.View().Has(early.Ref()) || l.View().Length(withheld.Tenure) < 40 {
		t.Fatal("the earliest waiting events were not kept")
	}
}

func TestFurtherBranchesAreTakenOnlyAsDependencies(t *testing.T) {
	_, l := found(t, t.TempDir())
	forker, citer := admitStranger(t, l), admitStranger(t, l)
	join := forker.last
	for i := range MaxBranches + 3 {
		forker.last = join
		check(t, l.Take(t.Context(), forker.source(), forker.write(message(fmt.Sprint(i)))))
	}
	if n := l.View().Branches(join.ID); n != MaxBranches {
		t.Fatalf("%d branches", n)
	}
	citing := citer.write(message("cites the last"), forker.last.Ref())
	check(t, l.Take(t.Context(), citer.source(), citing))
	if view := l.View(); !view.Has(citing.Ref()) || len(view.Cut(join.ID)) != group.MaxCut {
		t.Fatalf("linked: %t; a cut has %d tips", view.Has(citing.Ref()), len(view.Cut(join.ID)))
	}
	a, b, err := l.View().Fork(join.ID)
	check(t, err)
	say(t, l, group.ReportFork(a, b))
	if !l.View().State().Tenure(join.ID).Forked {
		t.Fatal("the proof does not count")
	}
}

func TestNobodyWritesInAnothersTenure(t *testing.T) {
	_, l := found(t, t.TempDir())
	victim := admitStranger(t, l)
	impostor := &stranger{t: t, signer: admitStranger(t, l).signer, last: victim.last}
	e := impostor.write(message("signed by the wrong member"))
	check(t, l.Take(t.Context(), &Source{Complete: true}, e))
	if l.View().Has(e.Ref()) {
		t.Fatal("it was linked")
	}
}

func TestOwnEventsCiteEachHeadOnce(t *testing.T) {
	dir := t.TempDir()
	s, l := found(t, dir)
	var others []*stranger
	for range chain.MaxAfter + 2 {
		others = append(others, admitStranger(t, l))
	}
	say(t, l, message("cites the last join"))
	for _, other := range others {
		check(t, l.Take(t.Context(), other.source(), other.write(message("hello"))))
	}
	first := say(t, l, message("first"))
	check(t, s.Close())
	_, l = found(t, dir)
	second, third := say(t, l, message("second")), say(t, l, message("third"))
	if len(first.After) != chain.MaxAfter || first.After[0] != others[len(others)-1].last.Ref() || len(second.After) != 2 || len(third.After) != 0 {
		t.Fatalf("cited %d, %d and %d heads", len(first.After), len(second.After), len(third.After))
	}
}

func TestAMembersActsAreBounded(t *testing.T) {
	_, l := found(t, t.TempDir())
	s := admitStranger(t, l)
	var acts []*chain.Event
	for i := range link.MaxActs + 5 {
		acts = append(acts, s.write(group.Rename(fmt.Sprint("name", i))))
	}
	check(t, l.Take(t.Context(), s.source(), acts...))
	tenure := l.View().State().Member(s.signer.Key())
	if n := l.View().Length(tenure.ID); n != link.MaxActs {
		t.Fatalf("%d acts were linked", n)
	}
	// Voiding them all at once must still fit one commit.
	removal, err := l.View().State().Remove(l.store.signer.Key(), tenure, []chain.Ref{{Tenure: tenure.ID, ID: tenure.ID}})
	check(t, err)
	say(t, l, removal)
	if n := l.View().Counted(); n != 5 {
		t.Fatalf("%d events count", n)
	}
}

func TestANodeBelowTheLowestVersionStopsWriting(t *testing.T) {
	_, l := found(t, t.TempDir())
	draft, err := l.View().State().Set(l.store.signer.Key(), group.MinVersion, chain.Version+1)
	check(t, err)
	say(t, l, draft)
	if _, err := l.Commit(t.Context(), message("too old")); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatal(err)
	}
}
