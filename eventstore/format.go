package eventstore

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"idrelay/eventstore/durable"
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

func errNewer(dir string, version int) error {
	return fmt.Errorf("the store in %s has format %d, from a newer idrelay than this one (format %d); upgrade idrelay", dir, version, FormatVersion)
}
