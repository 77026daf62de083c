package seal

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/chacha20poly1305"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

type sealedVector struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal,omitempty"`
	// These are the sealed event's.
	Expires int64          `json:"expires"`
	Blobs   int            `json:"blobs"`
	Ext     vectortest.Hex `json:"ext"`
	Payload vectortest.Hex `json:"payload"`
	// These are what a reader gets.
	EventKey vectortest.Hex `json:"event_key,omitempty"`
	Kind     string         `json:"kind,omitempty"`
	Channel  string         `json:"channel,omitempty"`
	Text     string         `json:"text,omitempty"`
}

type sealedVectors struct {
	Secret     vectortest.Hex `json:"secret"`
	Commitment chain.ID       `json:"commitment"`
	Group      chain.ID       `json:"group"`
	Author     chain.Key      `json:"author"`
	Tenure     chain.ID       `json:"tenure"`
	KeyName    vectortest.Hex `json:"key_name"`
	Events     []sealedVector `json:"events"`
	// WrapKey is that of the author as a device.
	WrapKey vectortest.Hex `json:"wrap_key"`
}

func repeated(n byte) [32]byte { return [32]byte(bytes.Repeat([]byte{n}, 32)) }

var (
	vectorSigner = chain.NewSigner(repeated(1))
	vectorWriter = chain.Header{Group: repeated(2), Author: vectorSigner.Key(), Tenure: repeated(3), Seq: 1, Prev: repeated(3)}
	vectorKey    = Key{Ref: chain.Ref{Tenure: repeated(4), Seq: 258, ID: repeated(5)}, Secret: repeated(6)}
	vectorName   = slices.Concat(vectorKey.Ref.Tenure[:], []byte{6: 1, 7: 2}, vectorKey.Ref.ID[:])
)

// byTheBook seals as the protocol says, with none of this package's code.
func byTheBook(writer chain.Header, salt []byte, expires int64, blobs int, label, text []byte) sealedVector {
	expand := hmac.New(sha256.New, vectorKey.Secret[:])
	expand.Write(slices.Concat([]byte("idrelay/1/writer-key\x00"), writer.Group[:], writer.Author[:], writer.Tenure[:], []byte{1}))
	writerKey := expand.Sum(nil)
	v := sealedVector{Expires: expires, Blobs: blobs, Ext: slices.Clone(salt), EventKey: must(chacha20.HChaCha20(writerKey, salt))}
	if commitment := sha256.Sum256(append([]byte("idrelay/1/key-commitment\x00"), v.EventKey...)); expires == 0 {
		v.Ext = append(v.Ext, commitment[:]...)
	}
	aead := must(chacha20poly1305.NewX(writerKey))
	v.Ext = aead.Seal(v.Ext, slices.Concat(salt, []byte{7: 0}), label, nil)
	v.Payload = aead.Seal(nil, slices.Concat(salt, []byte{7: 1}), append(bytes.Repeat([]byte{7}, 32*blobs), text...), nil)
	return v
}

func labelOf(kind, channel string) []byte {
	label := slices.Concat([]byte{byte(len(kind))}, []byte(kind), binary.BigEndian.AppendUint16(nil, uint16(len(channel))), []byte(channel))
	return append(label, make([]byte, (32-len(label)%32)%32)...)
}

func makeSealedVectors() sealedVectors {
	all := sealedVectors{
		Secret: vectorKey.Secret[:], Commitment: vectorKey.Secret.Commitment(), KeyName: vectorName,
		Group: vectorWriter.Group, Author: vectorWriter.Author, Tenure: vectorWriter.Tenure, WrapKey: DeviceKey(vectorSigner).Public(),
	}
	sealing := func(writer chain.Header, expires int64, blobs int, label []byte, text string) sealedVector {
		return byTheBook(writer, bytes.Repeat([]byte{byte(len(all.Events))}, 16), expires, blobs, label, []byte(text))
	}
	accept := func(name string, expires int64, blobs int, kind, channel, text string) {
		v := sealing(vectorWriter, expires, blobs, labelOf(kind, channel), text)
		v.Name, v.Kind, v.Channel, v.Text = name, kind, channel, text
		all.Events = append(all.Events, v)
	}
	refuse := func(name string, v sealedVector, change func(*sealedVector)) {
		if v.Name, v.Refusal, v.EventKey = name, "shut", nil; change != nil {
			change(&v)
		}
		all.Events = append(all.Events, v)
	}
	accept("a message that lasts", chain.Never, 0, "chat.message", "general", "hello")
	accept("a message that expires", 1_767_355_200_000, 0, "chat.message", "general", "hello")
	accept("two files, and a label of two steps", chain.Never, 2, "chat.file", "a channel with a rather long name", "names")
	accept("a kind that cannot be erased", 0, 0, "attestation.claim", "", "claim")
	accept("a channel's name", 0, 0, KindChannel, "general", "")

	chat, other := labelOf("chat.message", "general"), vectorWriter
	other.Tenure = repeated(8)
	refuse("another tenure's ciphertext", sealing(other, chain.Never, 0, chat, "hello"), nil)
	refuse("a changed payload", sealing(vectorWriter, chain.Never, 0, chat, "hello"), func(v *sealedVector) { v.Payload[0]++ })
	refuse("a wrong commitment", sealing(vectorWriter, 0, 0, labelOf("money.paid", ""), "5"), func(v *sealedVector) { v.Ext[16]++ })
	refuse("a blob with no key", sealing(vectorWriter, chain.Never, 0, chat, "hello"), func(v *sealedVector) { v.Blobs = 1 })
	refuse("a message that cannot be erased", sealing(vectorWriter, 0, 0, chat, "hello"), nil)
	refuse("a durable kind that can", sealing(vectorWriter, chain.Never, 0, labelOf("money.paid", ""), "5"), nil)
	refuse("an act inside", sealing(vectorWriter, 0, 0, labelOf("member.leave", ""), ""), nil)
	refuse("no kind", sealing(vectorWriter, chain.Never, 0, labelOf("", "general"), "hello"), nil)
	refuse("a channel longer than its label", sealing(vectorWriter, chain.Never, 0, append([]byte{1, 'a', 0, 29}, make([]byte, 28)...), ""), nil)
	return all
}

func (v sealedVector) event() (*chain.Event, error) {
	return chain.Compose(vectorWriter, chain.Draft{
		Kind: chain.KindSealed, Channel: string(vectorName), Expires: v.Expires, Blobs: make([]chain.BlobRef, v.Blobs), Ext: v.Ext, Payload: v.Payload,
	})
}

func TestSealedVectors(t *testing.T) {
	for _, v := range vectortest.Pinned(t, "sealed.json", makeSealedVectors()).Events {
		sealed := must(v.event())
		key := vectorKey.Secret.EventKey(&sealed.Header)
		e, blobKeys, err := Open(sealed, key)
		if v.Refusal != "" {
			if !errors.Is(err, ErrShut) {
				t.Errorf("%s: got %v", v.Name, err)
			}
			continue
		}
		if err != nil || must(KeyOf(&sealed.Header)) != vectorKey.Ref || !bytes.Equal(key[:], v.EventKey) || e.Kind != v.Kind || string(e.Channel) != v.Channel ||
			string(e.Payload()) != v.Text || !slices.Equal(blobKeys, slices.Repeat([][32]byte{repeated(7)}, v.Blobs)) {
			t.Fatalf("%s: got %+v and %v", v.Name, e, err)
		}
		if text, err := vectorKey.Secret.Writer(&vectorWriter).Peek(nil, sealed); v.Blobs == 0 && (err != nil || string(text) != v.Text) {
			t.Errorf("%s: a peek gave %q and %v", v.Name, text, err)
		}
		made := vectorKey.Seal(&vectorWriter, chain.Draft{Kind: v.Kind, Channel: v.Channel, Payload: []byte(v.Text), Expires: e.Expires, Blobs: e.Blobs, BlobKeys: blobKeys})
		want := byTheBook(vectorWriter, made.Ext[:16], v.Expires, v.Blobs, labelOf(v.Kind, v.Channel), []byte(v.Text))
		if made.Channel != string(vectorName) || made.Expires != v.Expires || !bytes.Equal(made.Ext, want.Ext) || !bytes.Equal(made.Payload, want.Payload) {
			t.Errorf("%s: sealed as %+v", v.Name, made)
		}
	}
}

func TestAWriterIsOfOneGroupAuthorAndTenure(t *testing.T) {
	own, sealed := vectorKey.Secret.Writer(&vectorWriter), must(makeSealedVectors().Events[0].event())
	others := []chain.Header{vectorWriter, vectorWriter, vectorWriter}
	others[0].Group[0]++
	others[1].Author[0]++
	others[2].Tenure[0]++
	for i, other := range others {
		if _, err := vectorKey.Secret.Writer(&other).Peek(nil, sealed); !errors.Is(err, ErrShut) || own.Wrote(&other) || !own.Wrote(&sealed.Header) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestAMessageKeepsItsLabelWithoutItsBody(t *testing.T) {
	sealed := must(makeSealedVectors().Events[0].event()).WithBody(nil)
	e, _, err := Open(sealed, vectorKey.Secret.EventKey(&sealed.Header))
	if err != nil || e.Body != nil || string(e.Channel) != "general" || e.PayloadSize != 5 {
		t.Fatalf("got %+v and %v", e, err)
	}
}

func TestAWrapOpensOnlyWithItsKeyAndContext(t *testing.T) {
	own, other, secrets := DeviceKey(vectorSigner), NewWrapKey(NewSecret()), []Secret{NewSecret(), NewSecret()}
	wrapped := Wrap(own.Public(), []byte("context"), secrets)
	if got, err := own.Unwrap([]byte("context"), wrapped); err != nil || !slices.Equal(got, secrets) || len(wrapped) != WrappedSize(2) {
		t.Fatalf("%d bytes: %v", len(wrapped), err)
	}
	_, wrongKey := other.Unwrap([]byte("context"), wrapped)
	_, wrongContext := own.Unwrap([]byte("another"), wrapped)
	_, wrongDisk := other.Unlock(chain.ID{1}, own.Lock(chain.ID{1}, secrets[0]))
	_, wrongName := own.Unlock(chain.ID{2}, own.Lock(chain.ID{1}, secrets[0]))
	for i, err := range []error{wrongKey, wrongContext, wrongDisk, wrongName} {
		if !errors.Is(err, ErrShut) {
			t.Errorf("case %d: %v", i, err)
		}
	}
	if got := Wrap(bytes.Repeat([]byte{0xff}, len(own.Public())), nil, secrets); !bytes.Equal(got, make([]byte, WrappedSize(2))) {
		t.Error("a key that is not valid does not get zeros")
	}
}
