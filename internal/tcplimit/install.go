package tcplimit

import (
	"crypto/tls"
	"net"
	"time"

	"github.com/coredns/caddy"
	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/plugin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	maxPlainConnections = 512
	// maxTLSConnections is lower because a stalled handshake can hold 64 KiB.
	maxTLSConnections = 128
	maxBlockedWrites  = 32
	blockedAfter      = 20 * time.Millisecond
)

var closedTotal = promauto.NewCounterVec(prometheus.CounterOpts{
	Namespace: plugin.Namespace,
	Subsystem: "tcp",
	Name:      "connections_closed_total",
	Help:      "DNS connections that were closed because of a limit.",
}, []string{"reason"})

var (
	closedForRoom      = closedTotal.WithLabelValues("room")
	closedForQuerySize = closedTotal.WithLabelValues("query_size")
)

// The limiters belong to the process, so that more sockets and reloads add nothing to the limits.
var (
	plainLimiter = newLimiter(maxPlainConnections)
	tlsLimiter   = newLimiter(maxTLSConnections)
)

func newLimiter(open int) *Limiter {
	return New(Limits{
		Open:         open,
		Blocked:      maxBlockedWrites,
		BlockedAfter: blockedAfter,
		Closed:       closedForRoom.Inc,
	})
}

// Install limits the servers of every Corefile that is loaded from here on.
// lastDirective is the last one in the build's list, whether or not a Corefile uses it.
func Install(lastDirective string) {
	caddy.RegisterParsingCallback("dns", lastDirective, func(corefile caddy.Context) error {
		return wrapServersOf(corefile, limit)
	})
}

// limit returns other kinds of server as they are. CoreDNS limits their connections itself.
func limit(server caddy.Server) (caddy.Server, error) {
	switch s := server.(type) {
	case *dnsserver.Server:
		return &plainServer{Server: s}, nil
	case *dnsserver.ServerTLS:
		config, err := privateField[*tls.Config](s, "tlsConfig")
		if err != nil {
			return nil, err
		}
		return &tlsServer{ServerTLS: s, config: *config}, nil
	default:
		return server, nil
	}
}

type plainServer struct{ *dnsserver.Server }

// Serve wraps the listener only here, so that caddy keeps the bare one to hand over in a reload.
// CoreDNS passes its WriteTimeout to miekg/dns, which does not apply it.
func (s *plainServer) Serve(socket net.Listener) error {
	return s.Server.Serve(queryListener{plainLimiter.Listener(socket, s.WriteTimeout)})
}

type tlsServer struct {
	*dnsserver.ServerTLS
	config *tls.Config
}

// Serve adds TLS itself, because a query's length can be read only above it.
func (s *tlsServer) Serve(socket net.Listener) error {
	limited := tlsLimiter.Listener(socket, s.WriteTimeout)
	if s.config != nil {
		limited = tls.NewListener(limited, s.config)
	}
	return s.Server.Serve(queryListener{limited})
}
