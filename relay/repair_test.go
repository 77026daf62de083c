package relay

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"idrelay/chain"
	"idrelay/eventstore"
)

func TestARepairedNodeGoesOnFromThePartOfALostRunThatAMemberHas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	author := start(t, "author", true, func(c *Config) {
		var err error
		c.Store, err = eventstore.Open(dir, c.Signer, eventstore.Options{})
		check(t, err)
		t.Cleanup(func() { check(t, c.Store.Close()) })
	}).found()
	member := start(t, "member", false).joins(author)
	member.gets(author.says("sound"))

	// The author serves nothing, so only what the test hands over reaches the member.
	var releases []func()
	for release, ok := author.syncer.serving.take(member.key()); ok; release, ok = author.syncer.serving.take(member.key()) {
		releases = append(releases, release)
	}
	defer func() {
		for _, release := range releases {
			release()
		}
	}()
	shared := author.next(author.signer, "lost, but shared")
	run := []*chain.Event{shared, author.follows(shared.Ref(), author.signer, "lost for good")}
	check(t, author.log.Take(t.Context(), &eventstore.Source{}, run...))
	check(t, member.log.Take(t.Context(), &eventstore.Source{Via: eventstore.Gossip}, shared))

	paths, _ := filepath.Glob(filepath.Join(dir, "groups", "*", "events.*.000001"))
	data, err := os.ReadFile(paths[0])
	check(t, err)
	check(t, os.WriteFile(paths[0], bytes.ReplaceAll(data, []byte("lost"), []byte("LOST")), 0o600))
	_, _, err = author.log.View().Verify(t.Context(), func(uint64) {})
	check(t, err)
	author.await("its release", func() bool { return !author.log.Damage().Held })
	if next := author.says("next"); next.Prev != shared.ID {
		t.Fatalf("it goes on at seq %d, and the member has seq %d", next.Seq, shared.Seq)
	}
}
