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
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// UserAgent tells direct checks from other requests in a gateway's log.
const UserAgent = "coredns-activegroups"

// maxAddresses is how many of a gateway name's addresses are tried.
const maxAddresses = 16

// maxRequests is how many the operator makes for one probe, redirects included.
const maxRequests = 10

const (
	// bufferBytes is small, because many requests can hang at once, and each keeps its buffers.
	bufferBytes   = 512
	maxReplyBytes = 64 << 10
)

var errRedirects = fmt.Errorf("stopped after %d redirects", maxRequests)

// outcome is how one attempt ended.
type outcome struct {
	health.Outcome
	// failure completes the sentence "direct check of 192.0.2.1 ...".
	failure string
	// timedOut is set if we stopped waiting, which may be this process's own fault.
	timedOut bool
	refused  bool
}

func (o outcome) passed() bool { return o.Outcome == health.Passed }

func noReply(limit time.Duration) outcome {
	return outcome{Outcome: health.Failed, failure: fmt.Sprintf("got no reply in %s", limit), timedOut: true}
}

// network is how attempts reach gateways. Tests replace it.
type network struct {
	lookUp func(ctx context.Context, name string) ([]netip.Addr, error)
	dial   func(ctx context.Context, address string) (net.Conn, error)
}

var realNetwork = network{
	lookUp: func(ctx context.Context, name string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	},
	dial: func(ctx context.Context, address string) (net.Conn, error) {
		dialer := net.Dialer{Timeout: policy.OperatorConnectLimit, KeepAlive: -1, Control: guardSocket}
		return dialer.DialContext(ctx, "tcp", address)
	},
}

func (n network) withConnectLimit(limit time.Duration) network {
	dial := n.dial
	n.dial = func(ctx context.Context, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return dial(ctx, address)
	}
	return n
}

// Once makes a request a single time, as a direct check does, and waits no longer than limit.
func Once(ctx context.Context, request object.ProbeRequest, limit time.Duration) health.Attempt {
	started := time.Now()
	ended := realNetwork.attempt(ctx, request, limit)
	return health.Attempt{Request: request, Started: started, Outcome: ended.Outcome, Refused: ended.refused, Failure: ended.failure}
}

// attempt makes a request once, and waits no longer than limit. As for the
// operator, a gateway with a name passes if any one of its addresses does.
func (n network) attempt(ctx context.Context, request object.ProbeRequest, limit time.Duration) outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	if ip, err := netip.ParseAddr(request.Address); err == nil {
		return n.attemptAt(ctx, request, ip, limit)
	}
	ips, err := n.lookUp(ctx, request.Address)
	if err != nil {
		return failed(health.NoConnection, "could not be looked up", err)
	}
	if len(ips) == 0 {
		return outcome{Outcome: health.NoConnection, failure: "has no address"}
	}
	ips = ips[:min(len(ips), maxAddresses)]
	// All are tried at once, so that a dead address does not use up the time of a live one.
	outcomes := make(chan outcome, len(ips))
	for _, ip := range ips {
		go func() { outcomes <- n.attemptAt(ctx, request, ip.Unmap(), limit) }()
	}
	var strongest outcome
	for range ips {
		next := <-outcomes
		if next.passed() {
			return next
		}
		if next.Outcome >= strongest.Outcome {
			strongest = next
		}
	}
	return strongest
}

func (n network) attemptAt(ctx context.Context, request object.ProbeRequest, ip netip.Addr, limit time.Duration) outcome {
	if request.GRPC {
		return n.askGRPC(ctx, request, ip, limit)
	}
	if !request.ConnectOnly {
		return n.get(ctx, request, ip, limit)
	}
	conn, err := n.dial(ctx, net.JoinHostPort(ip.String(), strconv.Itoa(request.Port)))
	if err != nil {
		return failed(health.NoConnection, "could not connect", err)
	}
	conn.Close()
	return outcome{Outcome: health.Passed}
}

// get makes the operator's request at one address, and reads the reply as the
// operator does. Both use net/http's rules for redirects, and read no body.
func (n network) get(ctx context.Context, request object.ProbeRequest, ip netip.Addr, limit time.Duration) outcome {
	httpRequest, err := http.NewRequestWithContext(ctx, http.MethodGet, urlOf(request), nil)
	if err != nil {
		return outcome{Outcome: health.TurnedAway, failure: "has a host name or a path that is not valid"}
	}
	httpRequest.Header.Set("User-Agent", UserAgent)

	dialer := &requestDialer{network: n, hostname: dnsutil.Display(request.Hostname), ip: ip}
	transport := &http.Transport{
		// net/http would let a dial go on after the request has been given up.
		DialContext:            func(_ context.Context, _, address string) (net.Conn, error) { return dialer.dial(ctx, address) },
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: request.Insecure}, //nolint:gosec // the probe's own setting
		ForceAttemptHTTP2:      true,
		DisableKeepAlives:      true,
		ReadBufferSize:         bufferBytes,
		WriteBufferSize:        bufferBytes,
		MaxResponseHeaderBytes: maxReplyBytes,
	}
	client := &http.Client{Transport: transport, CheckRedirect: limitRedirects}
	if request.Statuses != "" {
		// A policy's check goes to no address but the host's own.
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	reply, err := client.Do(httpRequest)
	if err != nil {
		return dialer.explain(ctx, err, limit)
	}
	reply.Body.Close()

	status := reply.StatusCode
	switch {
	case request.Statuses.Passes(status):
		return outcome{Outcome: health.Passed}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests:
		return outcome{Outcome: health.TurnedAway, failure: fmt.Sprintf("returned %d", status)}
	}
	return outcome{Outcome: health.Failed, failure: fmt.Sprintf("returned %d", status)}
}

// limitRedirects is net/http's own rule, with an error that can be told from a broken connection.
func limitRedirects(_ *http.Request, earlier []*http.Request) error {
	if len(earlier) >= maxRequests {
		return errRedirects
	}
	return nil
}

func urlOf(request object.ProbeRequest) string {
	scheme := "http://"
	if request.HTTPS {
		scheme = "https://"
	}
	host := dnsutil.Display(request.Hostname)
	if !request.DefaultPort {
		host = net.JoinHostPort(host, strconv.Itoa(request.Port))
	}
	path := request.Path
	// Without this, a path could change the URL's host.
	if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "?") {
		path = "/" + path
	}
	return scheme + host + path
}

// requestDialer makes the connections of one request, and remembers how far it got.
type requestDialer struct {
	network  network
	hostname string
	ip       netip.Addr

	// connected is set while the latest dial has worked, and leftGateway once a redirect has led to another host.
	connected, leftGateway atomic.Bool
	// hasConnected is set from the first dial that works.
	hasConnected atomic.Bool
}

// dial sends the probe's own host name to the gateway. Any other name comes from a redirect, and is looked up.
func (d *requestDialer) dial(ctx context.Context, address string) (net.Conn, error) {
	d.connected.Store(false)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if host == d.hostname {
		address = net.JoinHostPort(d.ip.String(), port)
	} else {
		d.leftGateway.Store(true)
	}
	conn, err := d.network.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	// This also ends a TLS handshake that hangs, which the request's context does not.
	context.AfterFunc(ctx, func() { conn.Close() })
	d.connected.Store(true)
	d.hasConnected.Store(true)
	return conn, nil
}

func (d *requestDialer) explain(ctx context.Context, err error, limit time.Duration) outcome {
	switch {
	case errors.Is(err, errRedirects):
		return failed(health.Failed, "got no reply", err)
	case !d.connected.Load() && d.leftGateway.Load():
		// The operator may be allowed to go where this server is not.
		return failed(health.TurnedAway, "could not follow a redirect", err)
	case !d.connected.Load() && d.hasConnected.Load():
		// The gateway's connects do not cover the port that a redirect leads to.
		return failed(health.Broken, "could not follow a redirect", err)
	case !d.connected.Load():
		return failed(health.NoConnection, "could not connect", err)
	case ctx.Err() != nil:
		return noReply(limit)
	}
	return failed(health.Broken, "got no reply", err)
}

// failed leaves URLs and addresses out of the cause, and quotes what the other side may have written.
func failed(how health.Outcome, what string, err error) outcome {
	netErr, isNetErr := errors.AsType[net.Error](err)
	timedOut := isNetErr && netErr.Timeout()
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if wrapper, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapper.Err
	}
	return outcome{Outcome: how, failure: fmt.Sprintf("%s: %.200q", what, err.Error()), timedOut: timedOut, refused: errors.Is(err, syscall.ECONNREFUSED)}
}
