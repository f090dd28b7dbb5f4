//go:build linux

// Command setcap lets a program bind ports under 1024 without root. It stands in
// for setcap(8), which Go's builder image does not have.
package main

import (
	"encoding/binary"
	"log"
	"os"
	"syscall"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: setcap PROGRAM")
	}
	// struct vfs_cap_data in capabilities(7): a header, then permitted and
	// inheritable bits for the low and the high word.
	const revision2, effective, netBindService = 0x02000000, 1, 10
	value, err := binary.Append(nil, binary.LittleEndian, [5]uint32{revision2 | effective, 1 << netBindService})
	if err == nil {
		err = syscall.Setxattr(os.Args[1], "security.capability", value, 0)
	}
	if err != nil {
		log.Fatal(err)
	}
}
