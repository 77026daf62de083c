package leaf

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"sync"

	"github.com/flynn/noise"

	"idrelay/chain"
	"idrelay/relay/internal/wire"
)

// These are fixed by libp2p's specification of its Noise handshake.
const (
	signedPrefix = "noise-libp2p-static-key:"
	// keyPrefix makes an Ed25519 key a PublicKey message.
	keyPrefix                = "\x08\x01\x12\x20"
	keyField, signatureField = 1, 2
	maxPlaintext             = math.MaxUint16 - 16
)

var (
	suite = noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashSHA256)

	errImpostor = errors.New("the peer has not proved the key that was expected")
)

// Terms say how to secure a connection. With no Peer, any that proves its key will do.
type Terms struct {
	Signer    *chain.Signer
	Prologue  []byte
	Peer      *chain.Key
	Initiator bool
}

// Secure runs the handshake, and returns the connection that it protects. It closes conn if ctx ends meanwhile.
func Secure(ctx context.Context, conn net.Conn, terms Terms) (_ net.Conn, peer chain.Key, _ error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	static, err := suite.GenerateKeypair(nil)
	state, failure := noise.NewHandshakeState(noise.Config{
		CipherSuite: suite, Pattern: noise.HandshakeXX, Initiator: terms.Initiator, StaticKeypair: static, Prologue: terms.Prologue,
	})
	s := &secured{Conn: conn}
	for step, err := 0, cmp.Or(err, failure); ; step++ {
		if err != nil {
			return nil, peer, err
		} else if step == len(noise.HandshakeXX.Messages) {
			break
		}
		var payload, message []byte
		if (step%2 == 0) == terms.Initiator {
			if step > 0 { // the first message is in the clear
				payload = identify(terms.Signer, static.Public)
			}
			if message, s.out, s.in, err = state.WriteMessage(make([]byte, 2), payload); err == nil {
				err = s.send(message)
			}
		} else if message, err = s.receive(); err == nil {
			if payload, s.out, s.in, err = state.ReadMessage(nil, message); err == nil && step > 0 {
				peer, err = recognise(payload, state.PeerStatic(), terms.Peer)
			}
		}
	}
	if !terms.Initiator {
		s.out, s.in = s.in, s.out
	}
	return s, peer, nil
}

func identify(signer *chain.Signer, static []byte) []byte {
	seed, key := signer.Seed(), signer.Key()
	signature := ed25519.Sign(slices.Concat(seed[:], key[:]), append([]byte(signedPrefix), static...))
	return wire.AppendField(wire.AppendField(nil, keyField, append([]byte(keyPrefix), key[:]...)), signatureField, signature)
}

func recognise(payload, static []byte, wanted *chain.Key) (chain.Key, error) {
	fields, err := wire.Fields(payload)
	key, typed := bytes.CutPrefix(fields.Last(keyField), []byte(keyPrefix))
	if err != nil || !typed || len(key) != ed25519.PublicKeySize || wanted != nil && chain.Key(key) != *wanted ||
		!ed25519.Verify(key, append([]byte(signedPrefix), static...), fields.Last(signatureField)) {
		return chain.Key{}, errImpostor
	}
	return chain.Key(key), nil
}

// A secured connection sends each Noise message after its size, in 2 bytes.
type secured struct {
	net.Conn
	in, out *noise.CipherState

	// A read that misses its deadline leaves in partial what it has of a message, for the next.
	partial, unread []byte

	writing sync.Mutex
	sealed  []byte
}

// send takes a message that begins with room for its size.
func (s *secured) send(message []byte) error {
	binary.BigEndian.PutUint16(message, uint16(len(message)-2))
	_, err := s.Conn.Write(message)
	return err
}

// receive returns a message that is good until the next call.
func (s *secured) receive() ([]byte, error) {
	if err := s.fill(2); err != nil {
		return nil, err
	}
	if err := s.fill(2 + int(binary.BigEndian.Uint16(s.partial))); err != nil {
		return nil, err
	}
	message := s.partial[2:]
	s.partial = s.partial[:0]
	return message, nil
}

func (s *secured) fill(size int) error {
	had := len(s.partial)
	if had >= size {
		return nil
	}
	s.partial = slices.Grow(s.partial, size-had)
	n, err := io.ReadFull(s.Conn, s.partial[had:size])
	s.partial = s.partial[:had+n]
	return err
}

func (s *secured) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		message, err := s.receive()
		if err == nil {
			s.unread, err = s.in.Decrypt(message[:0], nil, message)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *secured) Write(p []byte) (written int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for piece := range slices.Chunk(p, maxPlaintext) {
		if s.sealed, err = s.out.Encrypt(append(s.sealed[:0], 0, 0), nil, piece); err == nil {
			err = s.send(s.sealed)
		}
		if err != nil {
			break
		}
		written += len(piece)
	}
	return written, err
}
