package main

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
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
