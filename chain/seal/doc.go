// Package seal is the encryption of an encrypted group: of events, and of the keys that open them.
//
// A circle of people shares a [Secret]. Each event is encrypted under a key of its own, derived from that.
// A secret reaches a device, or a recovery key, wrapped with HPKE for its [WrapKey].
// Which secret may be used, and who may have it, is for [idrelay/chain/keyring] to say.
//
// This package is a part of the node. Apps use [idrelay/node].
package seal
