package media

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"

	"github.com/pion/transport/v4/replaydetector"

	"idrelay/chain"
)

// A packet is
//
//	hops (1) | sender (8) | epoch (4) | track (1) | zero (3) | seq (8) | AES-256-GCM of the payload
//
// Forwarders count hops. The rest of the header is authenticated, and its last 12 bytes are the nonce.
const (
	atSender = 1
	atEpoch  = 9
	atTrack  = 13
	atSeq    = 17
	headSize = 25

	maxSealed = headSize + MaxPacket + 16
	// maxHops is a hairpin at each end and a forwarder between.
	maxHops      = 3
	replayWindow = 1024
)

// A senderID is the start of a member's key, which is enough to route by.
type senderID [8]byte

func idOf(member chain.Key) senderID { return senderID(member[:]) }

// A packet's accessors need one that is wellFormed.
type packet []byte

func (p packet) wellFormed() bool {
	return len(p) >= headSize+16 && len(p) <= maxSealed && p[0] <= maxHops && p.track() < maxTracks
}

func (p packet) sender() senderID { return senderID(p[atSender:]) }
func (p packet) epoch() uint32    { return binary.BigEndian.Uint32(p[atEpoch:]) }
func (p packet) track() uint8     { return p[atTrack] }
func (p packet) seq() uint64      { return binary.BigEndian.Uint64(p[atSeq:]) }

// An epochKey is one of a sender's keys.
type epochKey struct {
	// Stay is random for each time that the sender joins. Sequence numbers start again with it.
	Stay   uint64   `cbor:"1,keyasint"`
	Epoch  uint32   `cbor:"2,keyasint"`
	Secret [32]byte `cbor:"3,keyasint"`

	aead cipher.AEAD
}

func (k *epochKey) ready() *epochKey {
	block, _ := aes.NewCipher(k.Secret[:]) // neither fails for a key of this size
	k.aead, _ = cipher.NewGCM(block)
	return k
}

func (k *epochKey) seal(sender senderID, track uint8, seq uint64, payload []byte) packet {
	p := make(packet, headSize, headSize+len(payload)+k.aead.Overhead())
	copy(p[atSender:], sender[:])
	binary.BigEndian.PutUint32(p[atEpoch:], k.Epoch)
	binary.BigEndian.PutUint64(p[atSeq:], seq)
	p[atTrack] = track
	return k.aead.Seal(p, p[atTrack:headSize], payload, p[atSender:headSize])
}

// The reasons for which an opener drops a packet.
var (
	errNoKey    = errors.New("media_no_key")
	errAltered  = errors.New("media_altered")
	errReplayed = errors.New("media_replayed")
)

// keptKeys covers packets that are overtaken by a few changes of key.
const keptKeys = 8

// An opener decrypts one sender's packets, each at most once, and counts them.
type opener struct {
	keys           []*epochKey
	tracks         [maxTracks]*trackState
	received, lost uint64
}

type trackState struct {
	seen replaydetector.ReplayDetector
	// Losses are counted among the packets from first up to next, which is 0 until one has come.
	first, next uint64
}

func (o *opener) addKey(k *epochKey) {
	if len(o.keys) > 0 && o.keys[0].Stay != k.Stay {
		o.keys, o.tracks = nil, [maxTracks]*trackState{}
	}
	o.keys = append(o.keys[max(len(o.keys)+1-keptKeys, 0):], k.ready())
}

// pause stops counting what is missed of the tracks that are not wanted.
func (o *opener) pause(wanted Tracks) {
	for track, t := range o.tracks {
		if t != nil && !wanted.has(uint8(track)) {
			t.next = 0
		}
	}
}

func (o *opener) open(p packet) ([]byte, error) {
	var key *epochKey
	for _, k := range o.keys {
		if k.Epoch == p.epoch() {
			key = k
		}
	}
	if key == nil {
		return nil, errNoKey
	}
	payload, err := key.aead.Open(nil, p[atTrack:headSize], p[headSize:], p[atSender:headSize])
	if err != nil {
		return nil, errAltered
	}
	if o.tracks[p.track()] == nil {
		o.tracks[p.track()] = &trackState{seen: replaydetector.New(replayWindow, 1<<62)}
	}
	t, seq := o.tracks[p.track()], p.seq()
	accept, fresh := t.seen.Check(seq)
	if !fresh {
		return nil, errReplayed
	}
	accept()
	switch o.received++; {
	case t.next == 0:
		t.first, t.next = seq, seq+1
	case seq >= t.next:
		o.lost, t.next = o.lost+seq-t.next, seq+1
	case seq > t.first:
		o.lost-- // it was only late
	}
	return payload, nil
}
