package tcplimit

import (
	"net"

	"golang.org/x/sys/unix"
)

const kernelBufferBytes = 16 << 10

// limitKernelBuffers bounds a socket's buffers, which count towards a container's memory and can grow to megabytes.
// Only unsent data is limited on the way out: a small send buffer would slow a zone transfer over a long link.
// A socket that refuses an option still works, so errors are ignored.
func limitKernelBuffers(tcp *net.TCPConn) {
	_ = tcp.SetReadBuffer(kernelBufferBytes)
	raw, err := tcp.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, kernelBufferBytes)
	})
}
