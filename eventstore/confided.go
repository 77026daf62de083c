package eventstore

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/seal"
)

const domainConfided chain.Domain = "confided"

const confidedAtOnce = 256

// Confided is a table of memos that name channels. Like the rest of the store, it says nothing without the node's key.
type Confided struct {
	log    *Log
	prefix []byte
	secret seal.Secret
}

// Confided returns the table of a name.
func (l *Log) Confided(table string) Confided {
	return Confided{l, []byte("confided/" + table + "/"), l.store.tagKey.Derive(domainConfided, l.id[:])}
}

// Put is Log.Put.
func (c Confided) Put(memos ...Pair) error {
	hidden := make([]Pair, len(memos))
	for i, memo := range memos {
		blind := c.secret.Derive(domainConfided, memo.Key)
		if hidden[i].Key = slices.Concat(c.prefix, blind[:16]); memo.Value != nil {
			hidden[i].Value = seal.Key{Secret: c.secret}.SealNotice(c.log.id, chain.Key{}, memo.Value)
		}
	}
	return c.log.Put(hidden...)
}

// Each visits the values, in no order. The keys cannot be had back.
func (c Confided) Each(visit func(value []byte)) error {
	for from := c.prefix; ; {
		memos, err := c.log.Scan(c.prefix, from, confidedAtOnce)
		for _, memo := range memos {
			if value, err := c.secret.OpenNotice(c.log.id, chain.Key{}, memo.Value); err == nil {
				visit(value)
			}
			from = slices.Concat(memo.Key, []byte{0})
		}
		if err != nil || len(memos) < confidedAtOnce {
			return err
		}
	}
}
