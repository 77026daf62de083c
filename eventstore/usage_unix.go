//go:build unix

package eventstore

import (
	"io/fs"
	"syscall"
)

// allocated leaves out a file's holes, of which Badger's logs are full.
func allocated(info fs.FileInfo) uint64 { return uint64(info.Sys().(*syscall.Stat_t).Blocks) * 512 }
