//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// probeSignal is harmless, and waits behind the signals that end a command, whose numbers are lower.
const probeSignal = syscall.SIGWINCH

func sendProbe() bool {
	select {
	case <-probed: // from a window that was resized
	default:
	}
	signal.Notify(arrivals, probeSignal)
	return syscall.Kill(os.Getpid(), probeSignal) == nil
}
