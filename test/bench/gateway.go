package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/check"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/netns"
)

// gateway is one host's application on an address of its own, so that it can fail alone in any way.
type gateway struct {
	ip     string
	port   int
	server *http.Server
	// lastCheck is when the last direct check passed, in nanoseconds since 1970.
	lastCheck        atomic.Int64
	failing, hanging atomic.Bool
	dropping         *netns.Rules
}

func newGateway(l *lab.Lab, number int) *gateway {
	ip := fmt.Sprintf("127.2.%d.%d", number/200, number%200+1)
	return &gateway{ip: ip, port: l.AppPort}
}

func (g *gateway) open() error {
	listener, err := net.Listen("tcp", net.JoinHostPort(g.ip, strconv.Itoa(g.port)))
	if err != nil {
		return err
	}
	g.server = &http.Server{Handler: g}
	g.server.SetKeepAlivesEnabled(false)
	go g.server.Serve(listener) //nolint:errcheck // it ends only by close
	return nil
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case g.hanging.Load():
		<-r.Context().Done()
	case g.failing.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.UserAgent() == check.UserAgent:
		g.lastCheck.Store(time.Now().UnixNano())
	}
}

// checkedSince returns nil once a direct check has passed after a moment.
func (g *gateway) checkedSince(moment time.Time) error {
	if g.lastCheck.Load() < moment.UnixNano() {
		return fmt.Errorf("no name server checks %s", g.ip)
	}
	return nil
}

func (g *gateway) return503() error {
	g.failing.Store(true)
	return nil
}

func (g *gateway) hang() error {
	g.hanging.Store(true)
	return nil
}

func (g *gateway) close() error { return g.server.Close() }

func (g *gateway) dropPackets() error {
	rules, err := netns.Drop(g.ip)
	g.dropping = &rules
	return err
}

// remove leaves the gateway's address free for the next lab.
func (g *gateway) remove() {
	_ = g.close() // it may be closed already
	if g.dropping == nil {
		return
	}
	if err := g.dropping.Lift(); err != nil {
		progress("%s still drops packets: %v", g.ip, err)
	}
}
