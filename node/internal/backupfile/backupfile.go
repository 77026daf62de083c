// Package backupfile is the file that a home is backed up to: a tar archive of plain files.
//
// The first is BACKUP, which holds "idrelay backup 1\n". The last is CHECKSUM,
// which holds in hex the SHA-256 of every byte of the archive before that text.
// It catches damage and truncation, but anyone can compute it.
package backupfile

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	version     = 1
	versionLine = "idrelay backup %d\n"
	firstName   = "BACKUP"
	lastName    = "CHECKSUM"

	block = 512
)

var (
	errDamaged   = errors.New("the backup is damaged or incomplete")
	errNotBackup = errors.New("the file is not an idrelay backup, or its start is damaged; a file from [Group.Export] goes to [Node.Import]")
)

// A Visitor takes one file, whose name is relative and has slashes.
type Visitor = func(name string, size int64, content io.Reader) error

// A tally sums and counts the archive's bytes, and stops them when its context ends.
type tally struct {
	ctx   context.Context
	sum   hash.Hash
	bytes uint64
}

func (t *tally) Write(p []byte) (int, error) {
	if err := context.Cause(t.ctx); err != nil {
		return 0, err
	}
	t.bytes += uint64(len(p))
	return t.sum.Write(p)
}

// ending returns all that follows the last header: the checksum, its padding, and tar's two empty blocks.
func (t *tally) ending() []byte {
	ending := make([]byte, 3*block)
	copy(ending, fmt.Sprintf("%x\n", t.sum.Sum(nil)))
	return ending
}

// Write makes a backup of the files that produce passes to add, and returns its size.
func Write(ctx context.Context, w io.Writer, produce func(add Visitor) error) (uint64, error) {
	seen := &tally{ctx: ctx, sum: sha256.New()}
	out := io.MultiWriter(w, seen)
	archive := tar.NewWriter(out)
	add := func(name string, size int64, content io.Reader) error {
		err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600})
		if err == nil {
			_, err = io.CopyN(archive, content, size)
		}
		return err
	}
	line := fmt.Sprintf(versionLine, version)
	err := add(firstName, int64(len(line)), strings.NewReader(line))
	if err == nil {
		err = produce(add)
	}
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: lastName, Size: 2*sha256.Size + 1, Mode: 0o600})
	}
	if err == nil {
		_, err = out.Write(seen.ending())
	}
	return seen.bytes, err
}

// Read passes each file to visit. What visit was given is good only if Read returns nil.
func Read(ctx context.Context, r io.Reader, visit Visitor) error {
	seen := &tally{ctx: ctx, sum: sha256.New()}
	r = bufio.NewReaderSize(r, 64<<10)
	archive := tar.NewReader(io.TeeReader(r, seen))
	if err := readVersion(archive); err != nil {
		return err
	}
	for {
		header, err := archive.Next()
		switch {
		case err != nil:
			return asFault(err, errDamaged)
		case header.Name == lastName:
			ending, err := io.ReadAll(io.LimitReader(r, 3*block+1))
			if err == nil && !bytes.Equal(ending, seen.ending()) {
				return errDamaged
			}
			return err
		case !isPlain(header):
			return fmt.Errorf("the backup holds %q, which is not a plain file inside a home", header.Name)
		}
		if err := visit(header.Name, header.Size, archive); err != nil {
			return asFault(err, errDamaged)
		}
	}
}

func readVersion(archive *tar.Reader) error {
	header, err := archive.Next()
	if err != nil {
		return asFault(err, errNotBackup)
	}
	line, err := io.ReadAll(io.LimitReader(archive, block))
	if err != nil {
		return asFault(err, errDamaged)
	}
	var found int
	if _, err := fmt.Sscanf(string(line), versionLine, &found); err != nil || header.Name != firstName || found < 1 {
		return errNotBackup
	}
	if found > version {
		return fmt.Errorf("the backup has format %d, from a newer idrelay than this one (format %d); upgrade idrelay", found, version)
	}
	return nil
}

// asFault returns fault if the archive's bytes caused err, and not the disk or the caller.
func asFault(err, fault error) error {
	for _, cause := range []error{io.EOF, io.ErrUnexpectedEOF, tar.ErrHeader, tar.ErrFieldTooLong} {
		if errors.Is(err, cause) {
			return fault
		}
	}
	return err
}

// plainName matches a few parts that mean the same on every system. None begins or ends with a dot.
var plainName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*(/[\w-]+(\.[\w-]+)*){0,7}$`)

func isPlain(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if key != "path" && key != "size" { // such as those of a sparse file, which unpacks to any size
			return false
		}
	}
	return header.Typeflag == tar.TypeReg && plainName.MatchString(header.Name) && filepath.IsLocal(header.Name)
}
