package eventstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"idrelay/chain"
	"idrelay/eventstore/internal/index"
	"idrelay/eventstore/internal/link"
)

// consult calls f with a sound catalog. If that turns out wrong, it is made again and f is called again.
func (l *Log) consult(f func(*catalog) error) (err error) {
	for range 4 {
		l.indexing.RLock()
		c := l.catalog
		if err = index.ErrBroken; c == nil {
			err = ErrClosed
		} else if c.sound() {
			err = f(c)
		}
		l.indexing.RUnlock()
		if !errors.Is(err, index.ErrBroken) {
			return err
		}
		if err = l.reindex(c); err != nil && !errors.Is(err, index.ErrBroken) {
			return err
		}
	}
	return cmp.Or(err, index.ErrBroken)
}

type pageKey struct {
	table index.Table
	last  uint64
}

// firstOpen returns the first cursor that is in no closed page.
func (c *catalog) firstOpen() uint64 {
	if len(c.open.items) > 0 {
		return c.open.items[0].Cursor
	}
	return c.cursor + 1
}

// pageAt returns the page that holds a cursor, and the place of that cursor's item in it.
func (c *catalog) pageAt(cursor uint64) (items []*item, i int, err error) {
	if items = c.open.items; cursor < c.firstOpen() {
		if items, err = c.closedPage(cursor); err != nil {
			return nil, 0, err
		}
	}
	i = sort.Search(len(items), func(i int) bool { return items[i].lastCursor() >= cursor })
	if i == len(items) || items[i].Cursor > cursor {
		return nil, 0, c.table.Distrust(fmt.Errorf("it has no cursor %d", cursor))
	}
	return items, i, nil
}

func (c *catalog) closedPage(cursor uint64) (items []*item, err error) {
	if recent := c.recentPage.Load(); recent != nil && (*recent)[0].Cursor <= cursor && cursor <= (*recent)[len(*recent)-1].lastCursor() {
		return *recent, nil
	}
	pages := c.log.store.pages
	items, cached := pages.Get(pageKey{c.table, cursor})
	var value []byte
	if !cached {
		err = c.table.Scan(key(keyPage), number(cursor), func(k, v []byte) bool {
			cursor, value = numberOf(k), v
			return false
		})
		items, cached = pages.Get(pageKey{c.table, cursor})
	}
	if !cached && value != nil && decode(value, &items) == nil {
		pages.Add(pageKey{c.table, cursor}, items)
	}
	if len(items) > 0 {
		c.recentPage.Store(&items)
	}
	return items, err
}

// runAt returns the item at a cursor, with its events if it is a run.
func (c *catalog) runAt(cursor uint64, how reading) (*run, error) {
	items, i, err := c.pageAt(cursor)
	if err != nil {
		return nil, err
	}
	return c.load(items[i], how)
}

// runsAround returns a branch's runs in the page that holds a spot, and the place among them of that spot's.
func (c *catalog) runsAround(at link.Spot) (runs []*item, i int, err error) {
	find := func(items []*item) bool {
		runs, i = nil, -1
		for _, it := range items {
			if it.Kind == itemRun && it.Branch == at.Branch {
				if runs = append(runs, it); it.First <= at.Seq && at.Seq <= it.lastSeq() {
					i = len(runs) - 1
				}
			}
		}
		return i >= 0
	}
	if recent := c.recentPage.Load(); find(c.open.items) || recent != nil && find(*recent) {
		return runs, i, nil
	}
	var last uint64
	err = c.table.Scan(key(keyPosition, uint64(at.Branch)), number(at.Seq), func(_, value []byte) bool {
		last = numberOf(value)
		return false
	})
	var items []*item
	if err == nil && last > 0 {
		items, err = c.closedPage(last)
	}
	switch {
	case err != nil || find(items):
		return runs, i, err
	case c.disowned:
		return nil, 0, ErrDamaged
	}
	return nil, 0, c.table.Distrust(fmt.Errorf("it has no seq %d on branch %d", at.Seq, at.Branch))
}

func (c *catalog) itemAt(at link.Spot) (*item, error) {
	runs, i, err := c.runsAround(at)
	if err != nil {
		return nil, err
	}
	return runs[i], nil
}

// itemUnder returns the item that is a key's value, or nil.
func (c *catalog) itemUnder(k []byte) (it *item, err error) {
	value, err := c.table.Get(k)
	if value != nil {
		err = decode(value, &it)
	}
	return it, err
}

// cursorsOfID returns, in order, the cursors of the events and parts whose IDs may begin with a prefix.
func (c *catalog) cursorsOfID(prefix []byte) (cursors []uint64, err error) {
	if prefix = prefix[:min(len(prefix), len(idEntry{}.prefix))]; len(prefix) == 0 {
		return nil, nil
	}
	err = c.table.Scan(key(keyID, uint64(prefix[0])), nil, func(k, list []byte) bool {
		const rest = len(idEntry{}.prefix) - 1
		for cursor := numberOf(k); len(list) > rest; {
			step, size := binary.Uvarint(list[rest:])
			if cursor += step; bytes.HasPrefix(list, prefix[1:]) {
				cursors = append(cursors, cursor)
			}
			list = list[rest+max(size, 1):]
		}
		return true
	})
	for _, id := range c.ids {
		if bytes.HasPrefix(id.prefix[:], prefix) {
			cursors = append(cursors, id.cursor)
		}
	}
	return cursors, err
}

// An archive answers the linker from the log.
type archive struct{ *Log }

func (a archive) At(at link.Spot) (id chain.ID, order link.Order, err error) {
	err = a.consult(func(c *catalog) error {
		it, err := c.itemAt(at)
		if err != nil {
			return err
		}
		if id, order = it.Tip, it.lastOrder(); at.Seq == it.lastSeq() {
			return nil
		}
		r, err := c.load(it, reading{})
		if i := at.Seq - it.First; err == nil && r.events[i] != nil {
			id, order = r.events[i].ID, r.orders[i]
			return nil
		}
		return cmp.Or(err, ErrDamaged)
	})
	return id, order, err
}

// shownAt is runAt, but for a reveal it returns the run that is revealed. home is the item that has the cursor.
func (c *catalog) shownAt(cursor uint64, how reading) (r *run, home *item, err error) {
	if r, err = c.runAt(cursor, how); err != nil {
		return nil, nil, err
	}
	if home = r.item; r.Kind == itemReveal {
		if revealed, err := c.runAt(r.Of, how); err != nil || revealed.Kind == itemRun {
			return revealed, home, err
		}
	}
	return r, home, nil
}
