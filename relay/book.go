package relay

import (
	"slices"
	"time"

	"idrelay/chain"
	"idrelay/relay/internal/dial"
	"idrelay/relay/internal/p2p"
	"idrelay/relay/internal/reach"
	"idrelay/relay/internal/ticket"
	"idrelay/relay/internal/wire"
)

const (
	bookSpacing = time.Second
	// bookRefresh is how far out the times in the book can be after a crash.
	bookRefresh = 15 * time.Minute
)

var bookKey = []byte("relay/book")

// A book is what a group remembers across restarts about reaching its members.
type book struct {
	Entries []bookEntry `cbor:"1,keyasint"`
}

type bookEntry struct {
	Key        chain.Key `cbor:"1,keyasint"`
	Addrs      [][]byte  `cbor:"2,keyasint,omitempty"`
	Proven     [][]byte  `cbor:"3,keyasint,omitempty"`
	Introduced bool      `cbor:"4,keyasint,omitempty"`
	SeenMs     int64     `cbor:"5,keyasint,omitempty"`
}

func (d *dialler) loadBook() error {
	stored, err := d.g.log.Get(bookKey)
	var b book
	if stored == nil || wire.Decode(stored, &b) != nil {
		return err // without the book, members can still dial in
	}
	d.consult(func(p *dial.Planner) {
		for _, entry := range b.Entries {
			c := p.Add(entry.Key, time.Now())
			c.Claimed, c.Proven, c.Introduced = p2p.DecodeAddrs(entry.Addrs), p2p.DecodeAddrs(entry.Proven), entry.Introduced
			if entry.SeenMs != 0 {
				c.Seen = time.UnixMilli(entry.SeenMs)
			}
		}
	})
	return nil
}

func (d *dialler) saveBook() error {
	d.saving <- struct{}{}
	defer func() { <-d.saving }()
	var b book
	d.consult(func(p *dial.Planner) {
		p.Unsaved = false
		for _, c := range p.Contacts() {
			seen := c.Seen
			if c.Routed {
				seen = time.Now()
			}
			if len(c.Claimed)+len(c.Proven) > 0 || !seen.IsZero() {
				b.Entries = append(b.Entries, bookEntry{
					c.Key, p2p.EncodeAddrs(c.Claimed, reach.MaxAddrs), p2p.EncodeAddrs(c.Proven, reach.MaxAddrs), c.Introduced, max(seen.UnixMilli(), 0),
				})
			}
		}
	})
	return d.g.save(bookKey, chain.Encode(b))
}

// saveBookIfDue saves a book that has changed or, with refresh, one that would say that someone has just been seen.
func (d *dialler) saveBookIfDue(refresh bool) (due bool) {
	d.consult(func(p *dial.Planner) {
		due = p.Unsaved || refresh && slices.ContainsFunc(p.Contacts(), func(c *dial.Contact) bool { return c.Routed })
	})
	if due {
		if err := d.saveBook(); err != nil {
			d.g.logger.Warn("could not save members' addresses", "error", err)
		}
	}
	return due
}

// introduce makes a ticket's contacts people to dial, whether or not they are known to be members.
func (d *dialler) introduce(contacts []ticket.Contact) error {
	d.tell(func(p *dial.Planner) {
		for _, named := range contacts {
			c := p.Add(named.Member, time.Now())
			c.Found(p2p.DecodeAddrs(named.Addrs)...)
			c.Introduced = d.g.links.to(c.Key) == nil
		}
	})
	return d.saveBook()
}

// forgetMembers stops the dialling, and forgets the notes that would start it again.
func (d *dialler) forgetMembers() {
	d.tell(func(p *dial.Planner) {
		for _, c := range p.Contacts() {
			if !c.Introduced {
				c.Claimed, c.Proven = nil, nil
			}
		}
		p.Unsaved = true
		d.g.topology.forget(func(author chain.Key) bool { c := p.Contact(author); return c != nil && !c.Introduced })
	})
}
