package lab

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID is the kernel's inet_diag_sockid: see sock_diag(7). Ports and addresses are in network order.
type socketID struct {
	SourcePort, DestinationPort [2]byte
	Source, Destination         [16]byte
	Interface                   uint32
	Cookie                      [2]uint32
}

// socketQuery is a netlink message with an inet_diag_req_v2.
type socketQuery struct {
	Header                          unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	ID                              socketID
}

// socketReply is one with an inet_diag_msg.
type socketReply struct {
	Header unix.NlMsghdr
	_      [4]uint8
	ID     socketID
	_      [4]uint32
	Inode  uint32
}

// senderSocket returns what /proc calls the socket that a request came from. All the lab's parts send from one address,
// so only the socket tells them apart. /proc/net/tcp has it too, but takes so long to read that checks would time out.
func senderSocket(r *http.Request) (name string, found bool) {
	gateway, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	sender, err := netip.ParseAddrPort(r.RemoteAddr)
	if !isTCP || err != nil || !sender.Addr().Is4() {
		return "", false
	}
	const noCookie = ^uint32(0)
	query := socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: [2]uint32{noCookie, noCookie}}}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(query.ID.SourcePort[:], sender.Port())
	binary.BigEndian.PutUint16(query.ID.DestinationPort[:], gateway.AddrPort().Port())
	copy(query.ID.Source[:], sender.Addr().AsSlice())
	copy(query.ID.Destination[:], gateway.IP.To4())

	reply, err := askKernel(query)
	if err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.Inode == 0 {
		return "", false
	}
	return fmt.Sprintf("socket:[%d]", reply.Inode), true
}

func askKernel(query socketQuery) (reply socketReply, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer unix.Close(fd)

	message, err := binary.Append(nil, binary.NativeEndian, query)
	if err == nil {
		_, err = unix.Write(fd, message)
	}
	answer := make([]byte, 1024)
	if err == nil {
		_, err = unix.Read(fd, answer)
	}
	if err != nil {
		return reply, err
	}
	_, err = binary.Decode(answer, binary.NativeEndian, &reply)
	return reply, err
}
