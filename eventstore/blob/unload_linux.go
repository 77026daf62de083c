package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// unload starts writing a file back and frees its cached pages, so that a large
// one neither fills the memory nor leaves all of the disk's work to its last sync.
func unload(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
