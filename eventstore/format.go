package eventstore

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"idrelay/chain"
	"idrelay/eventstore/durable"
	"idrelay/eventstore/internal/format1"
)

// FormatVersion is the version of the on-disk layout that this package writes.
const FormatVersion = 2

// The file holds its line twice, so that a flipped bit cannot pass for a later version.
const (
	formatFile = "FORMAT"
	formatLine = "idrelay store format %d\n"
)

// formatOf returns the version that a store names, or 0 if its file is missing or damaged.
func formatOf(dir string) (version int, err error) {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	_, _ = fmt.Sscanf(string(text), formatLine, &version)
	line := fmt.Sprintf(formatLine, version)
	if string(text) == line || strings.HasPrefix(string(text), line+line) {
		return version, nil
	}
	return 0, nil
}

func writeFormat(dir string) error {
	return durable.WriteFile(filepath.Join(dir, formatFile), bytes.Repeat(fmt.Appendf(nil, formatLine, FormatVersion), 2))
}

// upgrade brings a store to this version. It leaves one from a later version exactly as it was.
func upgrade(dir string, signer *chain.Signer, options Options) error {
	version, err := formatOf(dir)
	has := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	switch old := format1.Exists(dir); {
	case err != nil:
		return err
	case version > FormatVersion:
		return fmt.Errorf("the store in %s has format %d, from a newer idrelay than this one (format %d); upgrade idrelay",
			dir, version, FormatVersion)
	case version < FormatVersion && old && has(groupsDir):
		return fmt.Errorf("%s holds both a store of format 1 and one of format 2; move either badger and expiring, or groups, out of it", dir)
	case version < FormatVersion && old:
		err = migrate(dir, signer, options)
	}
	if err == nil && version != FormatVersion {
		_ = durable.SyncDir(filepath.Dir(dir)) // the store's own name may be new, and its parent may be closed to us
		err = writeFormat(dir)                 // from here on the new store is the one
	}
	if err == nil && has(migratingDir) {
		err = durable.Rename(filepath.Join(dir, migratingDir), filepath.Join(dir, groupsDir))
	}
	if err == nil && format1.Exists(dir) {
		err = format1.Delete(dir)
	}
	return err
}
