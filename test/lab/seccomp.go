package lab

import (
	"fmt"
	"net/netip"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// heldCall is the kernel's struct seccomp_notif: a system call that waits for a ruling.
type heldCall struct {
	id     uint64
	thread uint32
	_      uint32    // flags
	_      [2]uint64 // the call's number, architecture and instruction pointer
	args   [6]uint64
}

// ruling is the kernel's struct seccomp_notif_resp.
type ruling struct {
	id           uint64
	_            int64 // the call's result
	negatedErrno int32
	flags        uint32
}

// screenConnects has admit rule on each IPv4 connect of the processes that the calling goroutine
// starts, until ended is closed. The goroutine has to outlive them, and must not itself connect.
//
// All the lab's parts send from one address, so a listener cannot refuse just some of them. A firewall can,
// but needs root or a user namespace, which some systems deny. Anyone may put a seccomp filter on a child.
func screenConnects(admit func(netip.Addr) bool, ended <-chan struct{}) error {
	// A filter belongs to a thread for good. Left locked, the thread ends with the goroutine.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	holdConnects := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CONNECT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(holdConnects)), Filter: &holdConnects[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("installing a seccomp filter: %w", errno)
	}
	go ruleOnConnects(int(listener), admit, ended)
	return nil
}

func ruleOnConnects(listener int, admit func(netip.Addr) bool, ended <-chan struct{}) {
	defer unix.Close(listener)
	for {
		select {
		case <-ended:
			return
		default:
		}
		// Receiving blocks for ever if no call comes, even once the process has gone.
		const milliseconds = 200
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, milliseconds); err != nil || waiting[0].Revents&unix.POLLIN == 0 {
			continue
		}

		// Either ioctl fails if a signal has interrupted the call, which its thread then makes again.
		var call heldCall
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &call) != 0 {
			continue
		}
		answer := ruling{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if address, isIPv4 := call.destination(); isIPv4 && !admit(address) {
			answer = ruling{id: call.id, negatedErrno: -int32(unix.EHOSTUNREACH)}
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer)
	}
}

// destination reads a connect's address from its caller's memory.
func (c heldCall) destination() (address netip.Addr, isIPv4 bool) {
	var to unix.RawSockaddrInet4
	here := unix.Iovec{Base: (*byte)(unsafe.Pointer(&to)), Len: unix.SizeofSockaddrInet4}
	there := unix.RemoteIovec{Base: uintptr(c.args[1]), Len: unix.SizeofSockaddrInet4}
	_, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{here}, []unix.RemoteIovec{there}, 0)
	return netip.AddrFrom4(to.Addr), err == nil && to.Family == unix.AF_INET
}

func ioctl[T heldCall | ruling](fd int, request uintptr, argument *T) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
	return errno
}
