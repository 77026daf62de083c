//go:build !js

package index

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// The seal names a database's directory and version, and lists its files with their checksums.
// Opening a database changes its files, so a run that ends badly leaves a seal that no longer fits.
const sealName = "SEAL"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func describe(root, name, version string) (string, error) {
	entries, err := os.ReadDir(filepath.Join(root, name))
	text := name + "\n" + version + "\n"
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".mem" {
			return "", errors.New("the last run did not close it")
		}
		file, err := os.Open(filepath.Join(root, name, entry.Name()))
		if err != nil {
			return "", err
		}
		sum := crc32.New(castagnoli)
		size, err := io.Copy(sum, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		text += fmt.Sprintf("%s %d %08x\n", entry.Name(), size, sum.Sum32())
	}
	return text, err
}

func seal(root, name, version string) error {
	// A megabyte of statistics for a value log that is all but unused.
	_ = os.Remove(filepath.Join(root, name, "DISCARD"))
	text, err := describe(root, name, version)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(root, sealName), []byte(text), 0o600)
}

// unseal returns the directory of a database that is as it was closed.
func unseal(root, version string) (string, error) {
	path := filepath.Join(root, sealName)
	text, err := os.ReadFile(path)
	if err != nil {
		return "", errors.New("the last run did not close it")
	}
	name, _, _ := strings.Cut(string(text), "\n")
	if now, err := describe(root, filepath.Base(name), version); err != nil || now != string(text) {
		return "", cmp.Or(err, errors.New("its files have changed, or are of another version"))
	}
	others, _ := os.ReadDir(root)
	for _, other := range others {
		if other.Name() != name {
			_ = os.RemoveAll(filepath.Join(root, other.Name()))
		}
	}
	return filepath.Join(root, name), nil
}
