package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"idrelay/node"
)

// A byteSize is a flag that takes a number of bytes, with or without a unit.
type byteSize uint64

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	// The parser drops commas, which would make 1,5MiB ten times what was meant.
	if err != nil || n == 0 || strings.Contains(text, ",") {
		return errors.New("a size is a positive number of bytes, such as 100000, 256KiB or 1.5MB")
	}
	*s = byteSize(n)
	return nil
}

func (s *byteSize) Type() string { return "SIZE" }

// String is exact, since it names a limit.
func (s *byteSize) String() string {
	rounded := strings.Replace(humanize.IBytes(uint64(*s)), ".0 ", " ", 1)
	if n, _ := humanize.ParseBytes(rounded); n == uint64(*s) {
		return rounded
	}
	return count(uint64(*s), "byte")
}

// A keptSize is a byteSize that may also be off, as a node.Config.KeepFiles.
type keptSize int64

func (s *keptSize) Set(text string) error {
	var size byteSize
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") || text == "0" {
		*s = node.KeepNoFiles
	} else if size.Set(text) != nil || size > math.MaxInt64 {
		return errors.New("give a size, such as 500MB or 20GiB, or off")
	} else {
		*s = keptSize(size)
	}
	return nil
}

func (s *keptSize) Type() string { return "SIZE" }

func (s *keptSize) String() string { return strconv.FormatInt(int64(*s), 10) }
