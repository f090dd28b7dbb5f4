package page

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coredns/caddy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/view/report"
)

// loaded is a Corefile that has been loaded. Its page shows its name.
type loaded struct {
	caddy.Context
	name string
}

func (l *loaded) view(report.Search) View {
	return View{Sections: []Section{{JSONKey: "name", Title: l.name}}}
}

// onePort has the status servers of a process, and a free port.
type onePort struct {
	t       *testing.T
	servers Servers
	port    string
}

func newOnePort(t *testing.T) *onePort {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	return &onePort{t: t, port: fmt.Sprint(":", socket.Addr().(*net.TCPAddr).Port)}
}

// load returns a function that ends the Corefile.
func (p *onePort) load(corefile *loaded, host string) (func(), error) {
	ctx, cancel := context.WithCancel(p.t.Context())
	end := func() {
		cancel()
		p.servers.update()
	}
	p.t.Cleanup(end)
	return end, p.servers.Show(ctx, corefile, host+p.port, corefile.view)
}

func (p *onePort) mustLoad(name, host string) func() {
	end, err := p.load(&loaded{name: name}, host)
	require.NoError(p.t, err)
	return end
}

// get returns the page at an address, or the error.
func (p *onePort) get(host, path string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
	response, err := client.Get("http://" + host + p.port + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return string(page)
}

const refused = "connection refused"

// expect checks the page at the address of localhost, and at another that only a wildcard covers.
func (p *onePort) expect(local, other string) {
	p.t.Helper()
	assert.Contains(p.t, p.get("127.0.0.1", "/"), local)
	assert.Contains(p.t, p.get("127.0.0.2", "/"), other)
}

func TestAnOverlappingAddressTakesOverWhenTheOldCorefileEnds(t *testing.T) {
	p := newOnePort(t)
	endFirst := p.mustLoad("first-corefile", "localhost")
	endSecond := p.mustLoad("second-corefile", "")
	p.expect("first-corefile", refused)
	endFirst()
	p.expect("second-corefile", "second-corefile")

	endThird := p.mustLoad("third-corefile", "0.0.0.0")
	endSecond()
	p.expect("third-corefile", "third-corefile")

	p.mustLoad("fourth-corefile", "127.0.0.1")
	endThird()
	p.expect("fourth-corefile", refused)
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	p := newOnePort(t)
	p.mustLoad("old-corefile", "localhost")
	failLater := p.mustLoad("new-corefile", "")
	failLater()
	p.expect("old-corefile", refused)

	otherProgram, err := net.Listen("tcp", "127.0.0.3"+p.port)
	require.NoError(t, err)
	defer otherProgram.Close()
	_, err = p.load(&loaded{name: "new-corefile"}, "")
	require.ErrorContains(t, err, "address already in use")
	p.expect("old-corefile", refused)
}

func TestOneCorefileCannotHaveAddressesThatOverlap(t *testing.T) {
	p := newOnePort(t)
	corefile := &loaded{name: "the-corefile"}
	for range 2 {
		_, err := p.load(corefile, "localhost")
		require.NoError(t, err)
	}
	_, err := p.load(corefile, "")
	require.ErrorContains(t, err, "overlaps 127.0.0.1"+p.port)
}

func TestClientsAreBounded(t *testing.T) {
	p := newOnePort(t)
	p.mustLoad("the-corefile", "localhost")
	var stalled []net.Conn
	for range 2 * maxConnections {
		conn, err := net.Dial("tcp", "127.0.0.1"+p.port)
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		stalled = append(stalled, conn)
	}
	p.expect("the-corefile", refused)
	_, err := stalled[0].Read(make([]byte, 1))
	require.ErrorContains(t, err, "connection reset")

	request := httptest.NewRequest(http.MethodGet, "/", strings.NewReader("body"))
	response := httptest.NewRecorder()
	limitResponses(Handler(manyHosts)).ServeHTTP(response, request)
	assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
	assert.Contains(t, p.get("127.0.0.1", "/"+strings.Repeat("x", maxHeaderBytes+5000)), "431")
}

func TestThePageShowsEscapes(t *testing.T) {
	response := httptest.NewRecorder()
	corefile := &loaded{name: "a\u202eb\x1b"}
	Handler(corefile.view).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Contains(t, response.Body.String(), `a\u202eb\x1b`)
}
