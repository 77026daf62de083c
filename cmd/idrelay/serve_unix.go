//go:build unix

package main

import (
	"net"
	"syscall"
)

// crowdsFiles reports whether keeping a connection would leave the rest of the
// node short of files. A new descriptor is the lowest that is free, so its
// number says that all below it are in use.
func crowdsFiles(conn *net.TCPConn) (crowds bool) {
	var limit syscall.Rlimit
	raw, err := conn.SyscallConn()
	if err != nil || syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { crowds = uint64(fd) >= limit.Cur-min(limit.Cur/2, 1024) })
	return crowds
}
