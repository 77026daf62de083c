//go:build !js

package home

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"idrelay/chain"
)

func lock(dir string) (io.Closer, error) {
	file := flock.New(filepath.Join(dir, lockName))
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond) // InUse holds it for a moment
	defer cancel()
	_, err := file.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("a node is already running in %s; use it, stop it, or choose another [Config.Home]", dir)
	}
	return file, err
}

// InUse reports whether some process has a directory open as its home. It changes nothing there.
func InUse(dir string) bool {
	path := filepath.Join(dir, lockName)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func parseKey(text []byte) *chain.Signer {
	var parsed any
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil
	}
	return chain.NewSigner([32]byte(key.Seed()))
}

func formatKey(signer *chain.Signer) ([]byte, error) {
	seed := signer.Seed()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
