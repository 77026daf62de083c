package home

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/eventstore/durable"
	"idrelay/node/internal/backupfile"
)

// stagingName is where a restore unpacks. The key leaves it last, so a home that has one is whole.
const stagingName = ".idrelay-restore"

// Restore fills an empty directory from a backup, or leaves it as it was. It returns the node's identity.
func Restore(ctx context.Context, dir string, backup io.Reader, options eventstore.Options) (id chain.Key, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return id, err
	}
	h := &Home{Dir: dir}
	if err := h.vacant(); err != nil {
		return id, err
	}
	made := missing(h.Path(lockName))
	defer func() {
		for _, path := range made {
			if err != nil {
				_ = os.Remove(path)
			}
		}
	}()
	if err := h.take(); err != nil {
		made = nil // they may be in another's use by now
		return id, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	// Again, now that nobody else can be writing.
	if err := h.vacant(); err != nil {
		return id, err
	}
	staged := &Home{Dir: h.Path(stagingName)}
	if err = h.clearUnfinished(); err == nil {
		err = staged.unpack(ctx, backup)
	}
	if err == nil {
		err = staged.prove(options)
	}
	for _, name := range []string{StoreName, settingsName, recoveryName, keyName} {
		if err == nil && (name != recoveryName || staged.has(name)) {
			err = durable.Rename(staged.Path(name), h.Path(name))
		}
	}
	if err != nil {
		return id, errors.Join(err, h.clearUnfinished())
	}
	return staged.Signer.Key(), os.Remove(staged.Dir)
}

// missing returns a path and its parents, for as long as they do not exist.
func missing(path string) (paths []string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// unfinished returns what a restore that did not end has put in the home, in the order in which to delete it.
func (h *Home) unfinished() []string {
	// The staging directory gets its store first and gives it up first.
	if h.has(stagingName+"/"+keyName) && !h.has(stagingName+"/"+StoreName) {
		return []string{settingsName, recoveryName, StoreName, stagingName}
	}
	return []string{stagingName}
}

func (h *Home) clearUnfinished() (err error) {
	for _, name := range h.unfinished() {
		err = errors.Join(err, os.RemoveAll(h.Path(name)))
	}
	return err
}

func (h *Home) vacant() error {
	entries, err := os.ReadDir(h.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	harmless := append(h.unfinished(), lostAndFound)
	if h.holdsLock() {
		harmless = append(harmless, lockName)
	}
	for _, entry := range entries {
		if !slices.Contains(harmless, entry.Name()) {
			return fmt.Errorf("%s is not empty: it holds %q. Restore into a new or empty [Config.Home]", h.Dir, entry.Name())
		}
	}
	return nil
}

func (h *Home) unpack(ctx context.Context, backup io.Reader) error {
	if err := errors.Join(makePrivate(h.Dir), makePrivate(h.Path(StoreName))); err != nil {
		return err
	}
	err := backupfile.Read(ctx, backup, func(name string, size int64, content io.Reader) error {
		if small := slices.Contains(smallFiles, name); small && size > maxSmallFile || !small && !strings.HasPrefix(name, StoreName+"/") {
			return fmt.Errorf("the backup holds %q, which is no part of a home", name)
		}
		if err := os.MkdirAll(filepath.Dir(h.Path(name)), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(h.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Sync(), file.Close())
	})
	if err != nil {
		return err
	}
	return filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return durable.SyncDir(path)
		}
		return err
	})
}

// prove checks that a node could start on what has been unpacked.
func (h *Home) prove(options eventstore.Options) error {
	if !h.has(keyName) || !h.has(settingsName) || !h.holdsStore() {
		return errors.New("the backup lacks a key, settings or a store")
	}
	_, err := h.loadRecovery()
	err = errors.Join(err, h.loadSettings(), h.loadKey())
	if err == nil {
		var store *eventstore.Store
		if store, err = eventstore.Open(h.Path(StoreName), h.Signer, options); err == nil {
			err = store.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("the home in the backup does not open: %w", err)
	}
	return nil
}
