package check

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// Each request has a new connection, so that no check can pass at a gateway that takes no more. net/http writes the
// request and reads the reply, but its client is not used: a request that hangs there holds three goroutines and
// several times the memory, and thousands can hang at once.

const (
	// maxRequests is how many the operator makes for one probe, redirects included.
	maxRequests   = 10
	bufferBytes   = 256
	maxReplyBytes = 64 << 10
)

var (
	usualPorts = map[string]string{"http": "80", "https": "443"}
	// curves leaves out the post-quantum ones, which take most of a handshake's CPU. A check sends nothing that has to stay secret for years.
	curves = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	// header is shared by all requests, which only read it.
	header = http.Header{"User-Agent": {UserAgent}}
	// wantingHTTP2 has the statuses with which a gateway may refuse HTTP/1.1, though it has agreed to it. 464 is that of AWS's load balancers.
	wantingHTTP2 = []int{
		http.StatusBadRequest, http.StatusUnsupportedMediaType, http.StatusMisdirectedRequest, http.StatusUpgradeRequired,
		464, http.StatusNotImplemented, http.StatusHTTPVersionNotSupported,
	}
)

// get sends the operator's request to one address, and returns the function that reads the reply as the operator does.
// That follows redirects, and reads no body.
func (n network) get(ctx context.Context, request *object.ProbeRequest, ip netip.Addr, limits limits) (end func() outcome) {
	target, err := url.Parse(urlOf(request))
	if err != nil {
		return func() outcome {
			return outcome{Outcome: health.TurnedAway, failure: "has a host name or a path that is not valid"}
		}
	}
	h := &hop{network: n, probe: request, gateway: ip, limits: limits, url: target}
	h.send(ctx)
	return func() outcome {
		if h.err == nil {
			// A hang is waited out here, where the stack is still small.
			_, h.err = h.in.Peek(1)
		}
		return h.follow(ctx)
	}
}

func (h *hop) follow(ctx context.Context) outcome {
	for made := 1; ; made++ {
		h.receive(ctx)
		switch {
		case h.err != nil:
			return h.explain(made > 1)
		case h.location == "" || h.probe.Statuses != "":
			// A policy's check goes to no address but the host's own.
			return outcomeOf(h.status, h.probe.Statuses)
		case made == maxRequests:
			return failed(health.Failed, "got no reply", fmt.Errorf("stopped after %d redirects", maxRequests))
		}
		next, err := h.url.Parse(h.location)
		if err != nil || usualPorts[next.Scheme] == "" {
			return outcome{Outcome: health.Broken, failure: "was redirected to no URL of HTTP"}
		}
		h.url, h.limits = next, h.limits.forNextConnection()
		h.send(ctx)
	}
}

func urlOf(request *object.ProbeRequest) string {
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

func outcomeOf(status int, passing object.Statuses) outcome {
	switch {
	case passing.Passes(status):
		return outcome{Outcome: health.Passed}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests:
		return outcome{Outcome: health.TurnedAway, failure: fmt.Sprintf("returned %d", status)}
	}
	return outcome{Outcome: health.Failed, failure: fmt.Sprintf("returned %d", status)}
}

// hop is one request at a time, of the several that redirects can lead to.
type hop struct {
	network network
	probe   *object.ProbeRequest
	gateway netip.Addr
	limits  limits
	url     *url.URL

	// conn is nil if no connection could be made. in reads the reply, and stopClosing undoes the close at the end of the context.
	conn        net.Conn
	in          *bufio.Reader
	stopClosing func() bool
	// mayLackHTTP1 is set if the other side has not agreed to speak it.
	mayLackHTTP1 bool

	// These say how it has ended. location is set for a redirect.
	err      error
	status   int
	location string
}

// isAtGateway is false for any name but the probe's own. Such a name comes from a redirect, and is looked up.
func (h *hop) isAtGateway() bool { return h.url.Hostname() == dnsutil.Display(h.probe.Hostname) }

func (h *hop) hasTime() bool { return time.Now().Before(h.limits.endBy) }

func (h *hop) explain(isRedirected bool) outcome {
	switch {
	case h.conn == nil && !h.isAtGateway():
		// The operator may be allowed to go where this server is not.
		return failed(health.TurnedAway, "could not follow a redirect", h.err)
	case h.conn == nil && isRedirected:
		// The gateway's connects do not cover the port that a redirect leads to.
		return failed(health.Broken, "could not follow a redirect", h.err)
	case h.conn == nil:
		return failed(health.NoConnection, "could not connect", h.err)
	case !h.hasTime():
		return noReply(h.limits.whole)
	}
	return failed(health.Broken, "got no reply", h.err)
}

func (h *hop) connect(ctx context.Context) error {
	host := h.url.Hostname()
	if h.isAtGateway() {
		host = h.gateway.String()
	}
	conn, err := h.network.connect(ctx, net.JoinHostPort(host, cmp.Or(h.url.Port(), usualPorts[h.url.Scheme])), h.limits)
	if h.conn, h.mayLackHTTP1 = conn, false; err != nil {
		return err
	}
	h.stopClosing = context.AfterFunc(ctx, func() { conn.Close() })
	if tcp, ok := conn.(*net.TCPConn); ok {
		// An orderly close would keep the port for a minute, and there are ports for only 470 of those a second.
		_ = tcp.SetLinger(0) // without it the check works all the same
	}
	return conn.SetDeadline(h.limits.endBy)
}

func (h *hop) close() {
	if h.conn != nil {
		h.stopClosing()
		h.conn.Close()
	}
}

func (h *hop) request() *http.Request {
	request := &http.Request{Method: http.MethodGet, URL: h.url, Header: header, Close: true}
	if user := h.url.User; user != nil {
		password, _ := user.Password()
		request.Header = header.Clone()
		request.SetBasicAuth(user.Username(), password)
	}
	return request
}

func (h *hop) send(ctx context.Context) {
	if h.err = h.connect(ctx); h.err != nil {
		return
	}
	conn := h.conn
	if h.url.Scheme == "https" {
		secured := tls.Client(conn, h.tlsConfig("http/1.1"))
		if h.err = secured.Handshake(); h.err != nil {
			// Package tls has no type for the other side's alerts.
			h.mayLackHTTP1 = strings.HasSuffix(h.err.Error(), "no application protocol")
			return
		}
		conn, h.mayLackHTTP1 = secured, secured.ConnectionState().NegotiatedProtocol == ""
	}
	out := bufio.NewWriterSize(conn, bufferBytes)
	h.err = cmp.Or(h.request().Write(out), out.Flush())
	h.in = bufio.NewReaderSize(io.LimitReader(conn, maxReplyBytes), bufferBytes)
}

// receive ends what send has begun.
func (h *hop) receive(ctx context.Context) {
	// Early hints come before the reply itself.
	for h.status = 0; h.err == nil && h.status < http.StatusOK; {
		var reply *http.Response
		if reply, h.err = http.ReadResponse(h.in, nil); h.err == nil { //nolint:bodyclose // closing it would read it, and the connection is closed instead
			h.take(reply)
		}
	}
	h.close()
	isRefused := h.err == nil && h.url.Scheme == "https" && slices.Contains(wantingHTTP2, h.status) && !h.probe.Statuses.Passes(h.status)
	if h.hasTime() && (isRefused || (h.err != nil && h.mayLackHTTP1)) {
		// The operator prefers HTTP/2, so its probe of such a server passes.
		h.repeatInHTTP2(ctx)
	}
}

func (h *hop) take(reply *http.Response) {
	h.status, h.location = reply.StatusCode, ""
	switch h.status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		h.location = reply.Header.Get("Location")
	}
}

func (h *hop) tlsConfig(protocol string) *tls.Config {
	return &tls.Config{
		ServerName: h.url.Hostname(), NextProtos: []string{protocol}, CurvePreferences: curves,
		InsecureSkipVerify: h.probe.Insecure, //nolint:gosec // the probe's own setting
	}
}

// repeatInHTTP2 changes nothing unless the other side agrees to it. A second request in HTTP/1.1 would hide a partial failure.
func (h *hop) repeatInHTTP2(ctx context.Context) {
	second := &hop{network: h.network, probe: h.probe, gateway: h.gateway, limits: h.limits.forNextConnection(), url: h.url}
	defer second.close()
	if second.connect(ctx) != nil {
		return
	}
	secured := tls.Client(second.conn, h.tlsConfig("h2"))
	if secured.Handshake() != nil || secured.ConnectionState().NegotiatedProtocol != "h2" {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, h.limits.endBy)
	defer cancel()
	transport := &http.Transport{
		DialTLSContext:    func(context.Context, string, string) (net.Conn, error) { return secured, nil },
		ForceAttemptHTTP2: true, DisableKeepAlives: true, MaxResponseHeaderBytes: maxReplyBytes,
	}
	var reply *http.Response
	if reply, h.err = transport.RoundTrip(h.request().WithContext(ctx)); h.err == nil {
		h.take(reply)
		reply.Body.Close()
	}
}
