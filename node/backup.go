package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/archive"
	"idrelay/node/internal/home"
)

// Export writes the group's events as one file, and returns how many there
// are. The file holds no key and no files that were sent. An encrypted group's
// events stay encrypted: anyone can verify them, and only its readers can read them.
func (g *Group) Export(ctx context.Context, w io.Writer) (events uint64, err error) {
	view := g.log.View()
	ranges, linked := view.Everything()
	err = archive.Write(w, archive.HistoryKind(view.State().Rules()), func(add func([]byte) error) error {
		err := view.Ranges(ranges, func(records []byte) error {
			for rest := records; len(rest) > 0; events++ {
				_, rest, _ = chain.Cut(rest)
			}
			return errors.Join(add(records), context.Cause(ctx))
		})
		if err == nil && events != linked {
			return fmt.Errorf("%w; run [Node.Verify with Repair] first", eventstore.ErrDamaged)
		}
		return err
	})
	return events, err
}

// Import adds the events of an exported file to their group, and returns the
// group and how many events the file holds. A file with any fault changes
// nothing. Holding a group's history does not make a node a member.
func (n *Node) Import(ctx context.Context, file io.Reader) (_ *Group, events uint64, err error) {
	// Nothing may be added until all has been verified, so the file is read twice.
	spool, err := os.CreateTemp(n.home.Scratch(), home.ScratchPattern)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, spool.Close(), os.Remove(spool.Name())) }()
	reader, err := archive.NewReader(io.TeeReader(file, spoolWriter{spool, n.store}))
	if err != nil {
		return nil, 0, err
	}
	if !reader.Kind.IsHistory() {
		return nil, 0, errors.New("the file holds an attestation, not a group's history; check it with [node.VerifyFile]")
	}
	id, events, err := reader.VerifyHistory()
	if err != nil {
		return nil, 0, err
	}
	g, err := n.ensure(id)
	if err != nil {
		return nil, 0, err
	}
	if reader, err = archive.NewReader(io.NewSectionReader(spool, 0, 1<<62)); err != nil {
		return nil, 0, err
	}
	source := &eventstore.Source{Via: eventstore.Sync, Complete: true}
	damaged, copies := g.log.Damaged(), map[ID]*chain.Event{}
	return g, events, reader.Each(func(frame []*chain.Event) error {
		if err := mendFrom(ctx, g.log, copies, damaged, frame); err != nil {
			return err
		}
		return g.log.Take(ctx, source, frame...)
	})
}

// A spoolWriter stops before it takes the room that the store needs.
type spoolWriter struct {
	file  *os.File
	store *eventstore.Store
}

func (w spoolWriter) Write(p []byte) (int, error) {
	if err := w.store.Writable(); err != nil {
		return 0, err
	}
	return w.file.Write(p)
}
