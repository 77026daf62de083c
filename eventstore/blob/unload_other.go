//go:build !linux

package blob

import "os"

func unload(*os.File) {}
