package lab

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// Port returns a port that is free for TCP and UDP, and keeps it for this lab.
//
// It is below the range that the kernel gives to clients, so it stays free while
// its owner restarts. An abstract socket reserves it against other labs.
func (l *Lab) Port() int {
	for {
		port := 20000 + rand.IntN(12000)
		claim, err := net.Listen("unix", fmt.Sprintf("@activegroups-lab-%d", port))
		if err != nil {
			continue
		}
		l.onClose(func() { claim.Close() })
		if isFree(fmt.Sprintf("127.0.0.1:%d", port)) {
			return port
		}
	}
}

func isFree(address string) bool {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return false
	}
	return udp.Close() == nil
}

// Address returns a free loopback address and port.
func (l *Lab) Address() string { return fmt.Sprintf("127.0.0.1:%d", l.Port()) }

var plainHTTP = &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Get returns the body at url, and an error unless the status is 200.
func Get(url string) (string, error) {
	reply, err := plainHTTP.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.200s", url, reply.Status, body)
	}
	return string(body), err
}
