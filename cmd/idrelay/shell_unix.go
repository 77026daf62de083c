//go:build unix

package main

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand runs a line of the owner's. When ctx ends, so does all that the line has started.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}
