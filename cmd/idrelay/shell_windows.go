package main

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand runs a line of the owner's. cmd.exe has quoting rules of its own, so it gets the line as it is.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "cmd.exe")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}
