// Package refers reads and writes what a message says of another. It rides in the event's ext, which the first release keeps and ignores.
package refers

import (
	"github.com/fxamacker/cbor/v2"

	"idrelay/chain"
)

// Links are a CBOR map, so that a later version can add to it.
type Links struct {
	ReplyTo *chain.ID  `cbor:"1,keyasint,omitempty"`
	Edits   *chain.Ref `cbor:"2,keyasint,omitempty"`
	// Client is package edge's.
	Client []byte `cbor:"3,keyasint,omitempty"`
}

// Ext returns the links as a draft takes them.
func (l Links) Ext() []byte {
	if l.ReplyTo == nil && l.Edits == nil && len(l.Client) == 0 {
		return nil
	}
	return chain.Encode(l)
}

// Of returns a message's links. An ext that makes no sense holds none.
func Of(e *chain.Event) Links {
	if len(e.Ext) == 0 || chain.Reserved(e.Kind) {
		return Links{}
	}
	var l Links
	if cbor.Unmarshal(e.Ext, &l) != nil {
		return Links{}
	}
	return l
}
