// Package gossip runs one gossipsub topic over streams that it is given.
//
// Gossipsub on a shared host tells every connected peer its topics, and cannot
// let a peer in later. So each group has a router of its own, on a private
// network that holds only the group's links. There is no mesh, since one chosen
// among the links would strand members who have only one. The gate names who gets
// each envelope, and those are the router's direct peers while it sends that one.
package gossip

import "idrelay/chain"

const (
	outboundQueue  = 512
	messagesPerRPC = 16
)

// A Gate takes an envelope from a neighbour, and returns what to forward, or nil, and to whom.
// Envelopes come one at a time, and in order from each neighbour.
type Gate func(from chain.Key, data []byte, name chain.ID) (forward []byte, to []chain.Key)
