//go:build !linux

package check

import "syscall"

func useEveryPort(syscall.RawConn) {}
