//go:build !unix

package main

import "net"

// crowdsFiles is false where a process has no limit on open files.
func crowdsFiles(*net.TCPConn) bool { return false }
