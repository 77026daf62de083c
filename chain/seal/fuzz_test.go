package seal

import (
	"bytes"
	"errors"
	"testing"

	"idrelay/chain"
)

// FuzzOpen seals any label, as a hostile reader can. It gets past the tags, which would stop every change.
func FuzzOpen(f *testing.F) {
	f.Add(int64(chain.Never), uint8(1), uint8(1), labelOf("chat.message", "general"), []byte("hello"))
	f.Add(int64(0), uint8(0), uint8(0), labelOf("money.paid", ""), []byte{})
	f.Add(int64(1), uint8(0), uint8(2), []byte{31: 0, 0: 30}, []byte{})
	f.Fuzz(func(t *testing.T, expires int64, keys, blobs uint8, label, text []byte) {
		v := byTheBook(vectorWriter, make([]byte, 16), expires, int(keys%17), label, text)
		v.Blobs = int(blobs % 17)
		sealed, err := v.event()
		if err != nil {
			return
		}
		e, blobKeys, err := Open(sealed, Secret(v.EventKey))
		if err != nil {
			if !errors.Is(err, ErrShut) {
				t.Fatalf("an error of no class: %v", err)
			}
			return
		}
		draft := chain.Draft{Kind: e.Kind, Channel: string(e.Channel), Payload: e.Payload(), Expires: e.Expires, Blobs: e.Blobs}
		if draft.Check() != nil || !Sealable(e.Kind) || len(blobKeys) != v.Blobs || e.PayloadSize != uint64(len(e.Payload())) ||
			keys%17 == blobs%17 && !bytes.Equal(e.Payload(), text) {
			t.Fatalf("opened as %+v", e)
		}
	})
}

func FuzzHeader(f *testing.F) {
	for _, v := range makeSealedVectors().Events {
		f.Add(vectorName, []byte(v.Ext), v.Expires)
	}
	f.Fuzz(func(t *testing.T, channel, ext []byte, expires int64) {
		h := vectorWriter
		h.Kind, h.Channel, h.Ext, h.Expires = chain.KindSealed, channel, ext, expires
		_, malformed := KeyOf(&h)
		if _, err := OpenLabel(&h, vectorKey.Secret.EventKey(&h)); err == nil && malformed != nil {
			t.Fatalf("it opens, though %v", malformed)
		}
	})
}

func FuzzUnwrap(f *testing.F) {
	key := DeviceKey(vectorSigner)
	f.Add(Wrap(key.Public(), nil, []Secret{{1}}))
	f.Add(key.Lock(chain.ID{}, Secret{1}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if secrets, err := key.Unwrap(nil, data); err == nil && len(data) != WrappedSize(len(secrets)) {
			t.Fatalf("%d secrets in %d bytes", len(secrets), len(data))
		}
		if s, err := key.Unlock(chain.ID{}, data); err == nil && s != (Secret{1}) {
			t.Fatal("it unlocks as another secret")
		}
		if got := Wrap(data, nil, []Secret{{1}}); len(got) != WrappedSize(1) {
			t.Fatalf("as a public key it gives %d bytes", len(got))
		}
	})
}
