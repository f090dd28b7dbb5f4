package check

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube/api"
)

// The guard is a pure function: nothing here dials these addresses.
func TestGuard(t *testing.T) {
	for _, refused := range []string{
		"169.254.169.254", "::ffff:169.254.169.254", "fe80::1", "fe80::1%eth0", "fd00:ec2::254",
		"224.0.0.1", "239.1.1.1", "ff02::1", "255.255.255.255", "0.0.0.0", "::",
	} {
		require.Error(t, guard(netip.MustParseAddr(refused)), refused)
	}
	for _, allowed := range []string{"192.0.2.1", "2001:db8::1", "127.0.0.1", "10.0.0.1", "fd00::1"} {
		require.NoError(t, guard(netip.MustParseAddr(allowed)), allowed)
	}
}

func requestTo(server *httptest.Server, path string) api.ProbeRequest {
	port := server.Listener.Addr().(*net.TCPAddr).Port
	return api.ProbeRequest{Address: "127.0.0.1", Port: port, Hostname: "echo.example.com.", Path: path, HTTPS: server.TLS != nil}
}

func TestRequests(t *testing.T) {
	var redirected atomic.Bool
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		assert.Equal(t, "echo.example.com", host)
		switch r.URL.Path {
		case "/status":
			code, _ := strconv.Atoi(r.FormValue("code"))
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		case "/elsewhere":
			redirected.Store(true)
		case "/endless":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()

	for path, want := range map[string]string{
		"/status?code=200": "", "/status?code=201": "", "/endless": "",
		"/status?code=204": "returned 204", "/status?code=302": "returned 302", "/status?code=503": "returned 503",
	} {
		assert.Equal(t, want, get(t.Context(), requestTo(plain, path)), path)
	}
	assert.False(t, redirected.Load())

	request := requestTo(secure, "/")
	assert.Contains(t, get(t.Context(), request), "certificate")
	request.Insecure = true
	assert.Empty(t, get(t.Context(), request))

	request = requestTo(plain, "/")
	request.Address = "localhost."
	assert.Empty(t, get(t.Context(), request))
}

func untilVerdict(t *testing.T, c *Checker, want api.Verdict, requests ...api.ProbeRequest) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		for _, request := range requests {
			got, _ := c.Result(request)
			require.Equal(collect, want, got)
		}
	}, time.Minute, 10*time.Millisecond)
}

func TestThreeFailuresFailAndOnePassPasses(t *testing.T) {
	t.Parallel()
	var failures, failuresAtVerdict atomic.Int64
	var healthy atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !healthy.Load() {
			failures.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	c, request := New(t.Context(), func(bool) {}), requestTo(server, "/")
	c.Listen(t.Context(), func(api.ProbeRequest) { failuresAtVerdict.CompareAndSwap(0, failures.Load()) })
	c.Start(request)
	untilVerdict(t, c, api.Failing, request)
	assert.EqualValues(t, 3, failuresAtVerdict.Load())
	healthy.Store(true)
	untilVerdict(t, c, api.Passing, request)

	c.Stop(request)
	untilVerdict(t, c, api.Unknown, request)
}

func TestSecretHeadersMeanAConnectOnly(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer server.Close()
	c, request := New(t.Context(), func(bool) {}), requestTo(server, "/")
	request.SecretHeaders = true
	c.Start(request)
	untilVerdict(t, c, api.Passing, request)
}

// Speed is counted in attempts: three connects, however many hosts there are.
func TestADeadGatewayIsFoundForAllItsHostsAtOnce(t *testing.T) {
	t.Parallel()
	var attempts, attemptsAtLastVerdict atomic.Int64
	c := New(t.Context(), func(bool) { attempts.Add(1) })
	c.Listen(t.Context(), func(api.ProbeRequest) { attemptsAtLastVerdict.Store(attempts.Load()) })

	requests := make([]api.ProbeRequest, 2000)
	for i := range requests {
		// Nothing listens on port 1 of this loopback address.
		requests[i] = api.ProbeRequest{Address: "127.0.8.80", Port: 1, Hostname: strconv.Itoa(i) + ".example.com."}
		c.Start(requests[i])
	}
	untilVerdict(t, c, api.Failing, requests...)
	// The first connect may come before most of the hosts have been added.
	assert.LessOrEqual(t, attemptsAtLastVerdict.Load(), int64(failuresToFail+1))
}
