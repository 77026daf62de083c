package home

import (
	"io"

	"idrelay/chain"
)

// lock is the worker's business: it runs only while it is the browser's one writer.
func lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// A browser stores the bare seed, which spares it the download of X.509.
func parseKey(seed []byte) *chain.Signer {
	if len(seed) != 32 {
		return nil
	}
	return chain.NewSigner([32]byte(seed))
}

func formatKey(signer *chain.Signer) ([]byte, error) {
	seed := signer.Seed()
	return seed[:], nil
}
