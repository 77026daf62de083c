package keeper

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/node/internal/marks"
)

// ErrNoKey is returned for a file whose key is in no message that this node can read.
var ErrNoKey = errors.New("no message gives the file's key")

// Copy writes what a file on this node holds to w, and returns how many bytes that was.
func (k *Keeper) Copy(w io.Writer, hash chain.ID) (int64, error) {
	view := k.Log.View()
	if view.State().Rules() == group.Open {
		return k.Blobs.Copy(w, hash)
	}
	file, err := k.Blobs.Open(hash)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	beginning, err := file.Piece(0, nil)
	if err != nil {
		return 0, err
	}
	// Any member can name a blob with a wrong key, so the blob says which is its own.
	var key seal.Secret
	refusal := ErrNoKey
	err = marks.EachReference(view, hash[:], func(r marks.Reference) bool {
		keys := r.Keys()
		if i := slices.IndexFunc(keys, func(s seal.Secret) bool { return s.OpensBlob(beginning) }); i >= 0 {
			key, refusal = keys[i], nil
		} else if len(keys) > 0 {
			refusal = seal.ErrShut
		}
		return refusal != nil
	})
	if err = cmp.Or(err, refusal); err != nil {
		return 0, err
	}
	content := &counter{w: w}
	opener, err := key.OpenBlob(content, file.Size)
	if err == nil {
		_, err = file.WriteTo(opener)
	}
	return content.written, err
}

type counter struct {
	w       io.Writer
	written int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.written += int64(n)
	return n, err
}
