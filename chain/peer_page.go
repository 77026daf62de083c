//go:build idrelay_page

package chain

import "github.com/mr-tron/base58"

// The page does without libp2p's package peer, which would add half again to its download.
func decodePeerID(text string) (string, error) {
	id, err := base58.Decode(text)
	return string(id), err
}
