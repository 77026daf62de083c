package seal

import (
	"bytes"
	"crypto/cipher"
	"encoding/binary"
	"io"

	"idrelay/chain"
)

// A sealed blob has a secret of its own, which seals nothing else:
//
//	blob  = version (1) | commitment to the secret (32) | piece | piece | ...
//	piece = AES-256-GCM of 64 KiB of the content, or of what is left
//	nonce = zeros (3) | the piece's number (8) | 1 for the last piece, else 0
//
// Only empty content has an empty piece. The commitment gives a blob one content, whichever event names it.
const (
	blobVersion = 1
	blobHead    = 1 + len(Secret{})
	plainPiece  = 64 << 10
	sealedPiece = plainPiece + tagSize

	domainBlobKey        chain.Domain = "blob-key"
	domainBlobCommitment chain.Domain = "blob-commitment"
)

// BlobSize returns how long content of some length is once it is sealed.
func BlobSize(content uint64) uint64 {
	return uint64(blobHead) + content + tagSize*max((content+plainPiece-1)/plainPiece, 1)
}

// ContentSize is the inverse of BlobSize. For a length that no sealed blob has, it is that of the next shorter one, or 0.
func ContentSize(blob uint64) uint64 {
	pieces := blob - min(blob, uint64(blobHead))
	return pieces/sealedPiece*plainPiece + max(pieces%sealedPiece, tagSize) - tagSize
}

func (s Secret) blobHead() []byte {
	commitment := s.Derive(domainBlobCommitment)
	return append([]byte{blobVersion}, commitment[:]...)
}

// OpensBlob reports whether the secret is that of the blob which begins with these bytes.
func (s Secret) OpensBlob(beginning []byte) bool { return bytes.HasPrefix(beginning, s.blobHead()) }

type pieces struct {
	aead  cipher.AEAD
	next  uint64
	nonce [12]byte
}

func (s Secret) pieces() pieces { return pieces{aead: s.Derive(domainBlobKey).cipher()} }

func (p *pieces) nextNonce(last bool) []byte {
	binary.BigEndian.PutUint64(p.nonce[3:], p.next)
	if p.next++; last {
		p.nonce[11] = 1
	}
	return p.nonce[:]
}

// SealBytes returns the blob for some content.
func (s Secret) SealBytes(content []byte) []byte {
	blob, p := append(make([]byte, 0, BlobSize(uint64(len(content)))), s.blobHead()...), s.pieces()
	for last := false; !last; {
		n := min(len(content), plainPiece)
		last = n == len(content)
		blob, content = p.aead.Seal(blob, p.nextNonce(last), content[:n], nil), content[n:]
	}
	return blob
}

// SealBlob is SealBytes for content of any length. An error of content's is passed on, and never taken for its end.
func (s Secret) SealBlob(content io.Reader) io.Reader {
	return &blobSealer{pieces: s.pieces(), content: content, ready: s.blobHead()}
}

type blobSealer struct {
	pieces
	content io.Reader
	// plain holds a byte more than a piece, to tell whether that is the last.
	plain         [plainPiece + 1]byte
	filled        int
	sealed, ready []byte
	err           error
}

func (b *blobSealer) Read(p []byte) (int, error) {
	if len(b.ready) == 0 && b.err == nil {
		b.sealPiece()
	}
	if len(b.ready) == 0 {
		return 0, b.err
	}
	n := copy(p, b.ready)
	b.ready = b.ready[n:]
	return n, nil
}

func (b *blobSealer) sealPiece() {
	for n := 0; b.filled < len(b.plain) && b.err == nil; b.filled += n {
		n, b.err = b.content.Read(b.plain[b.filled:])
	}
	if b.err != nil && b.err != io.EOF { //nolint:errorlint // as for io.Copy, a wrapped one is a failure
		return
	}
	last := b.filled <= plainPiece
	b.sealed = b.aead.Seal(b.sealed[:0], b.nextNonce(last), b.plain[:min(b.filled, plainPiece)], nil)
	if b.plain[0], b.filled = b.plain[plainPiece], 1; !last && b.err != nil {
		b.sealed = b.aead.Seal(b.sealed, b.nextNonce(true), b.plain[:1], nil)
	}
	b.ready = b.sealed
}

// OpenBlob returns a writer that takes a blob of a known length, and passes each piece of its content to w
// once that is authentic. The content is whole when the last byte has been taken. A fault in the blob is ErrShut.
func (s Secret) OpenBlob(w io.Writer, size uint64) (io.Writer, error) {
	if BlobSize(ContentSize(size)) != size {
		return nil, ErrShut
	}
	return &blobOpener{pieces: s.pieces(), w: w, head: s.blobHead(), left: size - uint64(blobHead)}, nil
}

type blobOpener struct {
	pieces
	w io.Writer
	// head is what of it has yet to come, and left how many bytes of pieces have yet to be opened.
	head  []byte
	left  uint64
	piece []byte
	err   error
}

func (b *blobOpener) Write(p []byte) (int, error) {
	taken := min(len(p), len(b.head))
	if !bytes.Equal(p[:taken], b.head[:taken]) {
		b.err = ErrShut
	}
	for b.head = b.head[taken:]; taken < len(p) && b.err == nil; {
		size := int(min(b.left, sealedPiece))
		n := min(len(p)-taken, size-len(b.piece))
		if b.piece, taken = append(b.piece, p[taken:][:n]...), taken+n; len(b.piece) == size {
			b.err = b.openPiece()
		}
	}
	if b.err != nil {
		return 0, b.err
	}
	return taken, nil
}

func (b *blobOpener) openPiece() error {
	b.left -= uint64(len(b.piece))
	plain, err := b.aead.Open(b.piece[:0], b.nextNonce(b.left == 0), b.piece, nil)
	if b.piece = b.piece[:0]; err != nil {
		return ErrShut
	}
	_, err = b.w.Write(plain)
	return err
}
