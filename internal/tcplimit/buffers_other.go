//go:build !linux

package tcplimit

import "net"

// limitKernelBuffers keeps the system's defaults. Only Linux counts socket buffers towards a container's memory.
func limitKernelBuffers(*net.TCPConn) {}
