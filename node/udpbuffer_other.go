//go:build !linux

package node

const raiseBuffers = ""

// udpBuffer is known only on Linux, whose usual limit is far too low.
func udpBuffer() int { return 0 }
