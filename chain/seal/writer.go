package seal

import (
	"crypto/cipher"

	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/chacha20poly1305"

	"idrelay/chain"
)

const domainWriterKey chain.Domain = "writer-key"

// A Writer is the key under which one tenure seals its events for a circle, so nobody can pass off another's ciphertext as their own.
//
// The cipher is XChaCha20-Poly1305, with a nonce that begins with the event's salt. Its two steps are taken apart here,
// since the subkey between them is the event's own key, which an export can reveal. Neither has a cost of setting up.
type Writer struct {
	group, tenure chain.ID
	author        chain.Key
	key           Secret
}

// Writer returns that of a header's group, author and tenure. It costs more than opening an event does, so it is worth keeping.
func (s Secret) Writer(h *chain.Header) *Writer {
	return &Writer{h.Group, h.Tenure, h.Author, s.Derive(domainWriterKey, h.Group[:], h.Author[:], h.Tenure[:])}
}

// Wrote reports whether w, which may be nil, is the writer of a header.
func (w *Writer) Wrote(h *chain.Header) bool {
	return w != nil && w.tenure == h.Tenure && w.author == h.Author && w.group == h.Group
}

// EventKey returns the key that opens one of the writer's events, and no other.
func (w *Writer) EventKey(h *chain.Header) Secret { return w.eventKey(h.Ext) }

// EventKey is that of the header's Writer.
func (s Secret) EventKey(h *chain.Header) Secret { return s.Writer(h).EventKey(h) }

func (w *Writer) eventKey(ext []byte) Secret {
	var salt [saltSize]byte
	copy(salt[:], ext)
	return Secret(must(chacha20.HChaCha20(w.key[:], salt[:])))
}

func (s Secret) eventCipher() cipher.AEAD { return must(chacha20poly1305.New(s[:])) }
