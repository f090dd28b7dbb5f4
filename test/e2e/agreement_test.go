package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// gatewayNames is the /etc/hosts that the table needs. Nothing listens on 127.0.2.82.
const gatewayNames = `
127.0.2.82 gateways.example.com
127.0.2.80 gateways.example.com
127.0.2.81 gateways.example.com
127.0.1.80 elsewhere.example.com
`

// behaviourRow is one way for an application to answer, and what our check says about it.
type behaviourRow struct {
	label   string
	handler http.HandlerFunc
	// finding is "passes", or part of the wording of the failure. The operator has to agree.
	finding string
	// address defaults to the gateway's.
	address string
	// tls gives the host an HTTPS server of its own, with a self-signed certificate.
	tls, http2 bool
}

const passes = "passes"

func (row behaviourRow) host() lab.Host {
	return lab.Host{Name: row.label + "." + lab.Zone, Address: row.address, Interval: "2s"}
}

func behaviourRows(e *env) []behaviourRow {
	elsewhere := fmt.Sprintf("http://elsewhere.example.com:%d", e.AppPort)
	e.One.App.Handle("elsewhere.example.com", http.HandlerFunc(statusInPath))
	return []behaviourRow{
		{label: "status-200", handler: lab.Status(http.StatusOK), finding: passes},
		{label: "status-201", handler: lab.Status(http.StatusCreated), finding: passes},
		{label: "status-204", handler: lab.Status(http.StatusNoContent), finding: "returned 204"},
		{label: "status-404", handler: lab.Status(http.StatusNotFound), finding: "returned 404"},
		{label: "status-503", handler: lab.Status(http.StatusServiceUnavailable), finding: "returned 503"},
		{label: "relative-to-200", handler: redirectTo("/200"), finding: passes},
		{label: "relative-to-503", handler: redirectTo("/503"), finding: "returned 503"},
		{label: "elsewhere-to-200", handler: redirectTo(elsewhere + "/200"), finding: passes},
		{label: "elsewhere-to-503", handler: redirectTo(elsewhere + "/503"), finding: "returned 503"},
		{label: "redirects-9", handler: redirects(9), finding: passes},
		{label: "redirects-10", handler: redirects(10), finding: "stopped after 10 redirects"},
		{label: "redirect-loop", handler: redirectTo("/health"), finding: "stopped after 10 redirects"},
		{label: "slow-2500ms", handler: lab.Delayed(2500 * time.Millisecond), finding: passes},
		{label: "slow-5s", handler: lab.Delayed(5 * time.Second), finding: passes},
		{label: "endless-body", handler: endlessBody, finding: passes},
		{label: "reset", handler: resetAfterAPass(e), finding: "connection reset"},
		{label: "self-signed", handler: onlyHTTP(1), finding: passes, tls: true},
		{label: "self-signed-503", handler: lab.Status(http.StatusServiceUnavailable), finding: "returned 503", tls: true},
		{label: "http2", handler: onlyHTTP(2), finding: passes, tls: true, http2: true},
		{label: "one-ip-passes", handler: onlyAt(e.Two.SpareGateway), finding: passes, address: "gateways.example.com"},
		{label: "no-ip-passes", handler: lab.Status(http.StatusServiceUnavailable), finding: "returned 503", address: "gateways.example.com"},
	}
}

// statusInPath answers /503 with 503, and so on.
func statusInPath(w http.ResponseWriter, r *http.Request) {
	status, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
	if err != nil {
		status = http.StatusNotFound
	}
	w.WriteHeader(status)
}

func redirectTo(location string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" {
			http.Redirect(w, r, location, http.StatusFound)
		} else {
			statusInPath(w, r)
		}
	}
}

// redirects answers 200 after n redirects.
func redirects(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		followed, _ := strconv.Atoi(r.FormValue("followed")) // the first request has none
		if followed < n {
			http.Redirect(w, r, fmt.Sprintf("/health?followed=%d", followed+1), http.StatusFound)
		}
	}
}

// resetAfterAPass lets each name server pass once. A check that has never passed may be reset by a firewall, and has no opinion.
func resetAfterAPass(e *env) http.HandlerFunc {
	var passed sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		sender := e.Sender(r)
		if _, hasPassed := passed.LoadOrStore(sender, true); hasPassed || sender == nil {
			lab.Reset(w, r)
		}
	}
}

func endlessBody(w http.ResponseWriter, r *http.Request) {
	for {
		fmt.Fprintln(w, "more")
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func onlyHTTP(version int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != version {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
	}
}

func onlyAt(ip string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String() != ip {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// publishRow has the second cluster serve a row's host.
func publishRow(e *env, row behaviourRow) {
	record := e.Two.Source(row.host())
	if row.tls {
		port := e.Port()
		listener, err := net.Listen("tcp", net.JoinHostPort(e.Two.Gateway, strconv.Itoa(port)))
		e.Must(err)
		server := &httptest.Server{
			Listener:    listener,
			EnableHTTP2: row.http2,
			// A check that only connects would be logged as a failed handshake.
			Config: &http.Server{Handler: row.handler, ErrorLog: log.New(io.Discard, "", 0)},
		}
		server.StartTLS()
		e.T.Cleanup(server.Close)
		record.Spec.HealthCheck.Protocol = "HTTPS"
		record.Spec.HealthCheck.Port = port
	} else {
		e.Two.App.Handle(row.host().Name, row.handler)
	}
	e.Must(e.Two.Put(record))
}

// reasonOn returns why a server holds a cluster's group to be in its state for a host.
func reasonOn(s *lab.Server, host string, c *lab.Cluster) (string, error) {
	page, err := lab.Get("http://" + s.StatusAddress + "/api/v1/status")
	if err != nil {
		return "", err
	}
	var status report.Report
	if err := json.Unmarshal([]byte(page), &status); err != nil {
		return "", err
	}
	for _, h := range status.Hosts {
		for _, group := range h.Groups {
			if h.Name == host && group.Name == c.Name {
				return group.Reason, nil
			}
		}
	}
	return "", fmt.Errorf("%s has no group %s for %s", s.Name, c.Name, host)
}

// untilDirectCheckSays waits until a server goes by a direct check of a cluster's host that has a finding.
func untilDirectCheckSays(e *env, s *lab.Server, host string, c *lab.Cluster, finding string) {
	e.T.Helper()
	e.Must(e.Poll(e.T.Context(), 250*time.Millisecond, lab.Patience, func() error {
		reason, err := reasonOn(s, host, c)
		if err != nil {
			return err
		}
		if !strings.Contains(reason, "direct check of ") || !strings.Contains(reason, finding) {
			return fmt.Errorf("%s: %s in %s has the reason %q, not a direct check with %q", s.Name, host, c.Name, reason, finding)
		}
		return nil
	}))
}

// testOneVerdict puts the real operator's probes beside the checks of a server that has lost their API.
func testOneVerdict(e *env) {
	ns1, rows := e.One.Server, behaviourRows(e)
	e.Must(e.Two.StartOperator(e.T.Context()))
	defer e.Two.Operator.Kill()

	hung := labtest.Host("hung")
	e.Must(e.Two.Put(e.Two.Source(hung)))
	for _, row := range rows {
		publishRow(e, row)
	}
	e.UntilVerdict(e.Two, hung, true)
	e.Two.App.Hang(hung.Name)
	for _, row := range rows {
		e.UntilVerdict(e.Two, row.host(), row.finding == passes)
	}

	link := e.One.Links[e.Two.Name]
	link.Set(lab.Refusing)
	e.UntilSight(ns1, e.Two, false)
	for _, row := range rows {
		untilDirectCheckSays(e, ns1, row.host().Name, e.Two, row.finding)
		assert.True(e.T, probeIs(e, e.Two, row.host(), row.finding == passes), "the operator's verdict on %s", row.label)
	}

	// The one difference: the operator waits for ever.
	untilDirectCheckSays(e, ns1, hung.Name, e.Two, "got no reply in 7.5s")
	assert.True(e.T, probeIs(e, e.Two, hung, true), "the operator has noticed a hang")

	link.Set(lab.Open)
	e.UntilSight(ns1, e.Two, true)
}
