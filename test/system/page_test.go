package system

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// browse runs headless Chromium, and returns what it printed.
func browse(e *env, args ...string) string {
	return run(e.T, "chromium", slices.Concat([]string{
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--user-data-dir=" + e.Dir + "/chromium",
	}, args)...)
}

func TestTheStatusPage(t *testing.T) {
	e := labtest.Start(t, lab.Options{Corefile: lab.Corefile{Status: true}})
	page := "http://" + e.One.Server.StatusAddress + "/"
	echo, shop, search := labtest.Host("echo"), labtest.Host("shop"), labtest.Host("search")
	e.Must(errors.Join(e.Publish(shop), e.Publish(search)))
	for _, h := range []lab.Host{echo, shop, search} {
		e.Healthy(h)
	}
	e.Must(e.One.Annotate(shop.RecordName(), "activegroups/drain", e.One.Name))
	e.UntilSettled(shop.Name, e.Two)
	e.Two.App.Fail(echo.Name)
	e.UntilSettled(echo.Name, e.One)

	e.Run("it shows where traffic goes and why", func(e *env) {
		dom := browse(e, "--dump-dom", page)
		for _, want := range []string{
			"✕ unhealthy", "probe 127.0.2.80 returned 503", "■ drained", "● in sight", "✓ caught up", "<td>127.0.2.80</td>", "demo-01, demo-02 → demo-01",
		} {
			assert.Contains(e.T, dom, want)
		}
		assert.NotRegexp(e.T, `(src|href)="(https?:)?//`, dom, "it needs no outside asset")
		picture := cmp.Or(os.Getenv("SCREENSHOT"), e.Dir+"/status.png")
		browse(e, "--window-size=1200,720", "--screenshot="+picture, page)
		assert.FileExists(e.T, picture)

		filtered := browse(e, "--dump-dom", page+"?host=SHOP")
		assert.Contains(e.T, filtered, shop.Name)
		assert.NotContains(e.T, filtered, echo.Name)
	})

	e.Run("the JSON says the same, also after a reload", func(e *env) {
		e.Reconfigure(lab.Corefile{Status: true, ActiveGroups: "ttl 9"})
		body, err := lab.Get(page + "api/v1/status?host=echo")
		e.Must(err)
		var report report.Report
		e.Must(json.Unmarshal([]byte(body), &report))
		require.Len(e.T, report.Hosts, 1)
		assert.Equal(e.T, 1, report.Version)
		assert.Equal(e.T, []string{e.Two.Gateway}, report.Hosts[0].Withheld)
		assert.Equal(e.T, []string{e.One.Name}, report.Transitions[0].After)
	})

	e.Run("it refreshes itself, and text from a cluster stays text", func(e *env) {
		e.Two.Operator.Kill()
		// The proxy changes the cluster between the first load and the refresh.
		var loads atomic.Int64
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: e.One.Server.StatusAddress})
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" && loads.Add(1) == 2 {
				assert.NoError(e.T, e.Two.Patch(lab.ProbesPath+"/"+e.Two.ProbeName(search)+"/status",
					`{"status":{"healthy":false,"status":0,"reason":"<img src=x id=injected>"}}`))
				assert.NoError(e.T, e.Await(r.Context(), func() error { return e.One.Server.HasGroups(search.Name, e.One) }))
			}
			proxy.ServeHTTP(w, r)
		}))
		defer front.Close()

		dom := browse(e, "--virtual-time-budget=5000", "--dump-dom", front.URL)
		assert.Contains(e.T, dom, "&lt;img src=x id=injected&gt;")
		assert.Contains(e.T, dom, "▲ behind")
		assert.NotContains(e.T, dom, "<img", "the text became an element")
	})
}
