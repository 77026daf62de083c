// Package relay is everything that crosses the network between members.
//
// A [Host] is one node's libp2p host, and a [Group] is its presence in one
// group. Two members who each let the other carry keep a link: one stream for gossip,
// and one for digests, notes and heartbeats. Gossip is the fast path, and
// forwards only what passes the gate. Range sync is the guarantee: whenever two
// ends of a link disagree on their digest, each pulls what it lacks.
//
// Any other peer gets nothing but two chances: to present a ticket, or to meet,
// which is to present the signed events that its standing rests on.
//
// Each of these words means one thing here:
//
//   - A neighbour is a member to whom there is a link, and a contact is anyone whom the node may dial.
//   - A note is a member's signed word on its addresses, its neighbours and its offers.
//   - A route is the bridges to cross to reach a member. A tunnel is a stream along one, and a splice is one bridge's part in that.
//   - A standing is the events that show that a peer was admitted, and a verdict those that show that it is out.
//   - A guest has shown its standing, but is not yet known here as a member. A stranger is in none of the host's groups.
//
// This package is a part of the node. Apps use [idrelay/node].
package relay
