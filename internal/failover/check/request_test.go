package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

func (n network) once(ctx context.Context, request object.ProbeRequest, limit time.Duration) outcome {
	return n.attempt(ctx, &request, limitsFromNow(limit, limit))
}

func requestTo(server *httptest.Server, path string) object.ProbeRequest {
	port := server.Listener.Addr().(*net.TCPAddr).Port
	return object.ProbeRequest{Address: "127.0.0.1", Port: port, Hostname: "echo.example.com.", Path: path, HTTPS: server.TLS != nil}
}

func application(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.FormValue("n"))
	switch r.URL.Path {
	case "/status":
		w.WriteHeader(n)
	case "/redirects":
		if n > 0 {
			http.Redirect(w, r, fmt.Sprint("/redirects?n=", n-1), http.StatusFound)
		}
	case "/to":
		http.Redirect(w, r, r.FormValue("url"), http.StatusFound)
	case "/host":
		if r.Host != r.FormValue("is") {
			w.WriteHeader(http.StatusNotFound)
		}
	case "/endless":
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case "/hints":
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(http.StatusOK)
	case "/http2":
		if r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
	case "/hang":
		<-r.Context().Done()
	case "/reset":
		panic(http.ErrAbortHandler)
	}
}

func serve(t *testing.T, useTLS bool) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(application))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	if useTLS {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server
}

// Nothing listens on port 1 of this loopback address.
const closedPort = "127.0.8.80:1"

func TestWhatEachReplyCountsAs(t *testing.T) {
	server := serve(t, false)
	for path, want := range map[string]health.Outcome{
		"/status?n=200": health.Passed, "/status?n=201": health.Passed, "/endless": health.Passed, "/hints": health.Passed,
		"/to?url=ftp://127.0.0.1/": health.Broken,
		"/status?n=401":            health.TurnedAway, "/status?n=403": health.TurnedAway, "/status?n=429": health.TurnedAway,
		"/status?n=204": health.Failed, "/status?n=400": health.Failed, "/status?n=404": health.Failed,
		"/status?n=500": health.Failed, "/status?n=503": health.Failed,
		"/redirects?n=9": health.Passed, "/redirects?n=10": health.Failed,
		"/to?url=" + server.URL + "/status?n=200": health.Passed,
		"/to?url=" + server.URL + "/status?n=503": health.Failed,
		"/to?url=http://" + closedPort:            health.TurnedAway,
		"/reset":                                  health.Broken,
	} {
		ended := realNetwork.once(t.Context(), requestTo(server, path), time.Minute)
		assert.Equal(t, want, ended.Outcome, "%s: %s", path, ended.failure)
	}
}

func TestAHangIsAFailedReplyButADeadPortIsNot(t *testing.T) {
	request := requestTo(serve(t, false), "/hang")
	// Connecting first leaves nothing for the time limit to cut short but the reply.
	conn, err := net.Dial("tcp", request.Gateway())
	require.NoError(t, err)
	connected := network{dial: func(context.Context, string) (net.Conn, error) { return conn, nil }}
	assert.Equal(t, outcome{Outcome: health.Failed, failure: "got no reply in 500ms", timedOut: true}, connected.once(t.Context(), request, 500*time.Millisecond))

	request.Address, request.Port = "127.0.8.80", 1
	ended := realNetwork.once(t.Context(), request, time.Minute)
	assert.Equal(t, outcome{Outcome: health.NoConnection, failure: `could not connect: "connect: connection refused"`, refused: true}, ended)
}

func TestTLSIsVerifiedUnlessTheProbeSaysNot(t *testing.T) {
	request := requestTo(serve(t, true), "/")
	ended := realNetwork.once(t.Context(), request, time.Minute)
	assert.Equal(t, health.Broken, ended.Outcome)
	assert.Contains(t, ended.failure, "certificate")
	request.Insecure = true
	assert.Equal(t, outcome{Outcome: health.Passed}, realNetwork.once(t.Context(), request, time.Minute))
}

func TestAServerThatSpeaksOnlyHTTP2Passes(t *testing.T) {
	request := requestTo(serve(t, true), "/http2")
	request.Insecure = true
	assert.Equal(t, outcome{Outcome: health.Passed}, realNetwork.once(t.Context(), request, time.Minute))
}

// serveTLS offers some protocols, and returns a request that does not verify the certificate.
func serveTLS(t *testing.T, protocols []string, handler http.HandlerFunc) object.ProbeRequest {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.TLS = len(protocols) > 0, &tls.Config{NextProtos: protocols}
	server.StartTLS()
	t.Cleanup(server.Close)
	request := requestTo(server, "/")
	request.Insecure = true
	return request
}

func TestAGatewayThatAgreesToHTTP1ButServesOnlyHTTP2Passes(t *testing.T) {
	for status, want := range map[int]health.Outcome{426: health.Passed, 464: health.Passed, 505: health.Passed, 503: health.Failed} {
		request := serveTLS(t, []string{"h2", "http/1.1"}, func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor != 2 {
				w.WriteHeader(status)
			}
		})
		assert.Equal(t, want, realNetwork.once(t.Context(), request, time.Minute).Outcome, status)
	}
}

func TestARequestThatBreaksIsNotRepeatedInHTTP1(t *testing.T) {
	var requests atomic.Int64
	request := serveTLS(t, []string{}, func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		panic(http.ErrAbortHandler)
	})
	assert.Equal(t, health.Broken, realNetwork.once(t.Context(), request, time.Minute).Outcome)
	assert.EqualValues(t, 1, requests.Load())
}

func TestARedirectThatComesLateHasItsOwnTimeToConnect(t *testing.T) {
	request := requestTo(serve(t, false), "/redirects?n=1")
	// The first connection is made whatever the time, as if that had run out only during the first reply.
	var hasDialled bool
	late := network{dial: func(ctx context.Context, address string) (net.Conn, error) {
		if !hasDialled {
			ctx, hasDialled = t.Context(), true
		}
		return realNetwork.dial(ctx, address)
	}}
	limits := limitsFromNow(time.Minute, time.Minute)
	limits.connectBy = time.Now()
	assert.Equal(t, outcome{Outcome: health.Passed}, late.attempt(t.Context(), &request, limits))
}

func TestTheRuntimeCountsTheGoroutinesThatWait(t *testing.T) {
	assert.LessOrEqual(t, runnableGoroutines(), mostRunnable)
}

func TestTheHostHeaderHasAPortOnlyIfTheProbeHas(t *testing.T) {
	server := serve(t, false)
	toServer := network{dial: func(ctx context.Context, _ string) (net.Conn, error) {
		return realNetwork.dial(ctx, server.Listener.Addr().String())
	}}
	request := object.ProbeRequest{Address: "127.0.0.1", Port: 80, Hostname: "echo.example.com.", Path: "/host?is=echo.example.com:80"}
	assert.Equal(t, outcome{Outcome: health.Passed}, toServer.once(t.Context(), request, time.Minute))
	request.DefaultPort, request.Path = true, "/host?is=echo.example.com"
	assert.Equal(t, outcome{Outcome: health.Passed}, toServer.once(t.Context(), request, time.Minute))
}

func TestAGatewayWithANamePassesIfAnyAddressDoes(t *testing.T) {
	server := serve(t, false)
	outcomeWith := func(path string, addresses ...string) health.Outcome {
		n := network{dial: realNetwork.dial, lookUp: func(context.Context, string) (ips []netip.Addr, err error) {
			for _, address := range addresses {
				ips = append(ips, netip.MustParseAddr(address))
			}
			if len(ips) == 0 {
				return nil, errors.New("no such host")
			}
			return ips, nil
		}}
		request := requestTo(server, path)
		request.Address = "gateway.example.net."
		return n.once(t.Context(), request, time.Minute).Outcome
	}
	assert.Equal(t, health.Passed, outcomeWith("/", "127.0.8.80", "127.0.0.1"))
	assert.Equal(t, health.Failed, outcomeWith("/status?n=503", "127.0.0.1", "127.0.8.80"))
	assert.Equal(t, health.NoConnection, outcomeWith("/", "127.0.8.80"))
	assert.Equal(t, health.NoConnection, outcomeWith("/"))
}

// The dialer here only asks the guard about any address but the test server's. It opens no other socket.
func TestARedirectMeetsTheGuard(t *testing.T) {
	server := serve(t, false)
	guarded := network{dial: func(ctx context.Context, address string) (net.Conn, error) {
		if strings.HasPrefix(address, "127.0.0.1:") {
			return realNetwork.dial(ctx, address)
		}
		return nil, errors.Join(errors.New("not dialled"), guardSocket(address))
	}}
	ended := guarded.once(t.Context(), requestTo(server, "/to?url=http://169.254.0.1/"), time.Minute)
	assert.Contains(t, ended.failure, "link-local")

	// The real dialer applies the guard. Without it, this address would mean loopback.
	_, err := realNetwork.dial(t.Context(), "0.0.0.0:"+strconv.Itoa(requestTo(server, "").Port))
	require.ErrorContains(t, err, "is no host's address")
}
