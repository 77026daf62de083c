package node

import "golang.org/x/sys/unix"

const raiseBuffers = "run `sysctl -w net.core.rmem_max=7500000 net.core.wmem_max=7500000` as root, keep both in /etc/sysctl.d, and restart the node"

// udpBuffer asks for buffers as QUIC does, on a socket that is never bound, and returns the smaller.
func udpBuffer() int {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(socket) }()
	granted := quicBuffer
	for option, privileged := range map[int]int{unix.SO_RCVBUF: unix.SO_RCVBUFFORCE, unix.SO_SNDBUF: unix.SO_SNDBUFFORCE} {
		// Reading it back tells what came of these.
		_ = unix.SetsockoptInt(socket, unix.SOL_SOCKET, option, quicBuffer)
		_ = unix.SetsockoptInt(socket, unix.SOL_SOCKET, privileged, quicBuffer)
		size, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, option)
		granted = min(granted, size)
	}
	return granted
}
