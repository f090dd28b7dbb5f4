package system

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/view/report"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestTheStatusPage(t *testing.T) {
	t.Parallel()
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
		b := newBrowser(e.T)
		b.emulate(1200, 760, "light")
		b.open(page)
		assert.Contains(e.T, b.text("h1"), "Every host is served, but 1 of 3 is degraded.")
		for _, want := range []string{
			"✕ unhealthy", "probe 127.0.2.80 returned 503", "■ drained", "● in sight", "Withheld: 127.0.2.80", "demo-01, demo-02 → demo-01",
		} {
			assert.Contains(e.T, b.text("main"), want)
		}
		assert.NotContains(e.T, b.text("#attention"), shop.Name, "a planned drain needs no attention")
		assert.NotRegexp(e.T, `(src|href)="(https?:)?//`, b.value("document.documentElement.outerHTML"), "it needs no outside asset")
		picture := cmp.Or(os.Getenv("SCREENSHOT"), e.Dir+"/status.png")
		b.savePicture(picture)
		assert.FileExists(e.T, picture)

		b.open(page + "?host=SHOP")
		assert.Contains(e.T, b.text("main"), shop.Name)
		assert.NotContains(e.T, b.text("main"), echo.Name)

		b.emulate(1280, 1300, "light")
		b.open(page + "host?name=" + echo.Name)
		b.photograph("lab-host-1280")
		assert.Regexp(e.T, `127.0.2.80 weight \d+.*\s+⊘ withheld`, b.text("#group-demo-02"))
		assert.Contains(e.T, b.text("#group-demo-01"), "answered")
		assert.Contains(e.T, b.text("#chain"), "klb."+echo.Name)
		assert.Regexp(e.T, `(?s)Worst case.* \d+\.\d s.*✓ caught up`, b.text("#policy"))
		assert.Regexp(e.T, `(?s)unhealthy.*returned 503.*active`, b.text("#timeline-demo-02"))
		b.emulate(390, 1900, "light")
		b.photograph("lab-host-390")
		assert.Equal(e.T, "false", b.value(scrollsSideways))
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
		b := newBrowser(e.T)
		b.open(page)
		e.Two.Operator.Kill()
		e.Must(e.Two.Patch(lab.ProbesPath+"/"+e.Two.ProbeName(search)+"/status",
			`{"status":{"healthy":false,"status":0,"reason":"<img src=x id=injected>"}}`))
		b.until(`document.body.innerText.includes("<img src=x id=injected>") && document.body.innerText.includes("▲ behind")`)
		assert.Equal(e.T, "0", b.value("document.images.length"), "the text became an element")

		e.Two.API.Kill()
		b.until(`document.querySelector("h1").innerText.includes("No answer from the API of demo-02.")`)
		assert.Contains(e.T, b.text("#cluster-demo-02"), "API")
	})
}
