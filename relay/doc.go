// Package relay is everything that crosses the network between members.
//
// A [Host] is one node's libp2p host, and a [Group] is its presence in one
// group. Two members who count each other keep a link: one stream for gossip,
// and one for digests, reach notes and heartbeats. Gossip is the fast path, and
// forwards only what passes the gate. Range sync is the guarantee: whenever two
// ends of a link disagree on their digest, each pulls what it lacks.
//
// A peer that does not count gets nothing but two chances: to present a ticket,
// or to present the signed events that its standing rests on.
//
// This package is a part of the node. Apps use [idrelay/node].
package relay
