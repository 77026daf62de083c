//go:build !idrelay_page

package chain

import "github.com/libp2p/go-libp2p/core/peer"

// KeyOf returns the key inside a peer ID. Only Ed25519 IDs have one.
func KeyOf(id peer.ID) (Key, bool) { return keyIn([]byte(id)) }

// PeerID returns the key as libp2p names it.
func (k Key) PeerID() peer.ID { return peer.ID(peerIDPrefix + string(k[:])) }

func decodePeerID(text string) (peer.ID, error) { return peer.Decode(text) }
