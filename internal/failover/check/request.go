package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// UserAgent tells direct checks from other requests in a gateway's log.
const UserAgent = "coredns-activegroups"

const (
	connectTimeout = time.Second
	replyTimeout   = 2 * time.Second
)

// The guard runs on the resolved address, so a host name cannot get round it.
var dialer = net.Dialer{
	Timeout: connectTimeout,
	Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return guard(target.Addr())
	},
}

func gatewayOf(r api.ProbeRequest) string {
	return net.JoinHostPort(dnsutil.Display(r.Address), strconv.Itoa(r.Port))
}

// connect returns why the gateway cannot be reached, or "".
func connect(ctx context.Context, gateway string) (failure string) {
	conn, err := dialer.DialContext(ctx, "tcp", gateway)
	if err != nil {
		return "could not connect: " + cause(err)
	}
	conn.Close()
	return ""
}

// get makes the request as the operator would, and returns why it failed, or "".
// A round trip follows no redirect, and the body is left unread.
func get(ctx context.Context, r api.ProbeRequest) (failure string) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()

	target, err := url.Parse(r.Path)
	if err != nil {
		return "has a path that is not valid"
	}
	*target = url.URL{Scheme: "http", Path: target.Path, RawPath: target.RawPath, RawQuery: target.RawQuery}
	target.Host = net.JoinHostPort(dnsutil.Display(r.Hostname), strconv.Itoa(r.Port))
	if r.HTTPS {
		target.Scheme = "https"
	}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, gatewayOf(r))
		},
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: r.Insecure}, //nolint:gosec // the probe's own setting
		TLSHandshakeTimeout:    replyTimeout,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"User-Agent": {UserAgent}}}
	reply, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return "got no reply: " + cause(err)
	}
	reply.Body.Close()
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated {
		return fmt.Sprintf("returned %d", reply.StatusCode)
	}
	return ""
}

// cause leaves out the addresses, and quotes what the other side may have written.
func cause(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fmt.Sprintf("%.200q", err.Error())
}
