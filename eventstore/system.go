//go:build !js

package eventstore

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"

	"idrelay/chain"
	"idrelay/eventstore/durable"
	"idrelay/eventstore/internal/format1"
)

// upgrade brings a store to this version. It leaves one from a later version exactly as it was.
func upgrade(dir string, signer *chain.Signer, options Options) error {
	version, err := formatOf(dir)
	has := func(name string) bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	switch old := format1.Exists(dir); {
	case err != nil:
		return err
	case version > FormatVersion:
		return errNewer(dir, version)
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

func freeSpaceOf(dir string) (uint64, error) {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0, err
	}
	return usage.Free, nil
}
