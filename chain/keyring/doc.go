// Package keyring decides which key a writer may use in an encrypted group, and who is owed which.
//
// A circle's key is made by an event, which commits to its secret and depends on every exclusion that its
// author knew of. So whoever has the key's event has heard of those exclusions, and a writer who has heard
// of a later one makes a new key. Two keys made at once do no harm, since both are shared with everyone.
//
// Secrets travel in shares, which are events too. They lie in the history beside the messages that they
// open, and come by the same sync, so a reader who has one cannot miss the other.
//
// There can be any number of keys and shares, so none is kept in memory. A [Ring] asks a [History] for them.
// The package does no IO and reads no clock. It is a part of the node. Apps use [idrelay/node].
package keyring
