package eventstore

import (
	"syscall/js"

	"idrelay/chain"
)

// upgrade has nothing to migrate, since no browser has had a store of format 1.
func upgrade(dir string, _ *chain.Signer, _ Options) error {
	version, err := formatOf(dir)
	switch {
	case err != nil || version == FormatVersion:
		return err
	case version > FormatVersion:
		return errNewer(dir, version)
	}
	return writeFormat(dir)
}

func freeSpaceOf(dir string) (uint64, error) {
	return uint64(js.Global().Get("fs").Call("freeSpace", dir).Float()), nil
}
