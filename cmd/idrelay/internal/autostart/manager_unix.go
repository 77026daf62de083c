//go:build unix

package autostart

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Attend calls run. Systemd and launchd need nothing more, since they stop a process by a signal.
func Attend(ctx context.Context, run func(context.Context) error) error { return run(ctx) }

// Owner returns the user who has a home, or the nearest directory above it that exists.
func Owner(home string) string {
	info, err := os.Stat(home)
	if err != nil {
		return Owner(filepath.Dir(home))
	}
	id := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
	if owner, err := user.LookupId(id); err == nil {
		return owner.Username
	}
	return id
}
