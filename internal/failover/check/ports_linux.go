package check

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// useEveryPort is for a socket that has yet to connect. Linux gives it an odd port only after trying every even one. So once
// 14,000 requests hang at one gateway, each further one takes several times the CPU. From 6.8 on, it does not
// for a socket with a range of its own. The range "from 1" leaves the system's as it is.
func useEveryPort(socket syscall.RawConn) {
	// Without it the check works all the same.
	_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, 1) })
}
