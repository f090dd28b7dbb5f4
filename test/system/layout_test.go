package system

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/page"
	"example.com/coredns-activegroups/internal/view/report"
)

// longHost has labels of the greatest length, with nowhere to break a line.
var longHost = strings.Repeat(strings.Repeat("w", 63)+".", 2) + "example.com"

// viewOf decides on some hosts, of which the first has a long name. If broken, that one
// fails everywhere, the next is drained, half of the rest fail in b, and b's API is dead.
func viewOf(hosts int, broken bool) *page.View {
	s := modeltest.NewServer()
	var failedOver []string
	for i := range hosts {
		name := fmt.Sprintf("app-%03d.example.com", i)
		inA, inB := object.Passing, object.Passing
		var drained []string
		if i == 0 {
			name = longHost
		}
		switch {
		case !broken:
		case i == 0:
			inA, inB = object.Failing, object.Failing
		case i == 1:
			drained = []string{"a"}
		case i%2 == 0:
			inB = object.Failing
			failedOver = append(failedOver, name)
		}
		s.SetSite("a", name+".", inA, func(r *object.Record) { r.Drain = drained })
		s.SetSite("b", name+".", inB)
	}
	view := &page.View{Describer: report.Describer{Result: s.Update().Result, Steers: true}}
	if !broken {
		return view
	}
	view.Result.Clusters[1].InSight, view.Result.Clusters[1].FailingSince = false, time.Now().Add(-9*time.Minute)
	view.Result.Clusters[1].Failure = "dial tcp 192.0.2.2:6443: connect: connection refused"
	view.Transitions = []report.Transition{
		transition(report.KindOutage, time.Minute, "a", decide.LastResort, longHost),
		transition(report.KindFailover, 9*time.Minute, "b", decide.Unhealthy, append(failedOver, longHost)...),
	}
	return view
}

func transition(kind report.TransitionKind, ago time.Duration, group string, to decide.State, hosts ...string) report.Transition {
	const cause = "probe 192.0.2.1 returned 503"
	return report.Transition{
		Time: time.Now().Add(-ago), Kind: kind, Scope: hosts[0], Hosts: hosts, Why: group + ": " + cause,
		Groups: []report.GroupChange{{Name: group, From: decide.Active, To: to, Cause: cause}},
	}
}

const (
	scrollsSideways = `document.documentElement.scrollWidth > innerWidth`
	// firstScreen is the text that says how things stand, and what to do, as far as it is seen without scrolling.
	firstScreen = `[...document.querySelectorAll("#headline, #reminder, p.wait")]
		.filter(e => e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().bottom < innerHeight).map(e => e.innerText).join()`
	openEveryFold = `document.querySelectorAll("details").forEach(fold => fold.open = true)`

	red, amber, green = "rgb(179, 38, 30)", "rgb(138, 83, 0)", "rgb(17, 99, 41)"
)

func colourOf(b *browser, selector string) string {
	return b.value(`getComputedStyle(document.querySelector("` + selector + `")).color`)
}

// TestThePageInABrowser serves real decisions with the real handler. It needs no cluster, so it can have many hosts.
func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	var view atomic.Pointer[page.View]
	serve := func(shown *page.View) *httptest.Server {
		view.Store(shown)
		server := httptest.NewServer(page.Handler(func(report.Search) page.View { return *view.Load() }))
		t.Cleanup(server.Close)
		return server
	}

	for _, hosts := range []int{1, 30, 400} {
		for condition, colour := range map[string]string{"healthy": green, "broken": red} {
			checkLayout(b, serve(viewOf(hosts, condition == "broken")).URL, fmt.Sprint(hosts, "-", condition), colour)
		}
	}

	server := serve(viewOf(400, true))
	b.emulate(390, 844, "light")
	b.open(server.URL)
	assert.Contains(t, b.text("h1"), "No answer from the API of b.")
	assert.Equal(t, red, colourOf(b, "#attention .row.outage .state.last-resort"))
	assert.Equal(t, amber, colourOf(b, "#attention .row.degraded .state.unhealthy"), "a failover that worked")
	assert.Equal(t, amber, colourOf(b, "#cluster-a .harm"), "it serves nearly all its hosts")
	assert.NotContains(t, b.value(`document.querySelector("#attention").textContent`), "drained")
	assert.Equal(t, "true", b.value(`document.querySelector("#hosts").getBoundingClientRect().bottom < 2 * innerHeight`), "400 hosts fold into two screens")

	assert.Regexp(t, `(?s)Outage since .*Degraded since .*API of b silent since .* \(9m`, b.value(firstScreen))
	checkBack(b)
	checkPaging(b, server.URL)

	b.open(server.URL)
	checkRefresh(b, func() { view.Store(viewOf(30, false)) })

	starting := viewOf(0, false)
	starting.Result.Ready = false
	view.Store(starting)
	b.until(`document.querySelector("h1").innerText.includes("Not ready")`)
	assert.NotContains(t, strings.ToLower(b.text("main")), "fine")
	b.photograph("not-ready")

	server.Close()
	b.until(`!document.querySelector("#stale").hidden`)
	assert.Equal(t, "0", b.value(`document.querySelector("#stale").getBoundingClientRect().top`), "it shows wherever the reader is")
	b.photograph("stale")
}

func checkLayout(b *browser, url, name, colour string) {
	for page, path := range map[string]string{"front": "/", "host": "/host?name=" + longHost} {
		b.emulate(1280, 844, "light")
		b.open(url + path)
		assert.Equal(b.t, colour, colourOf(b, "#headline :is(.sign, .harm)"), name)
		b.photograph(name + "-" + page + "-1280")
		assert.Equal(b.t, "false", b.value(scrollsSideways), "%s, %s page, 1280 px", name, page)

		b.emulate(390, 844, "dark")
		b.photograph(name + "-" + page + "-390")
		if page == "front" {
			inFirstScreen := `document.querySelector("#clusters").getBoundingClientRect().bottom < innerHeight`
			assert.Equal(b.t, "true", b.value(inFirstScreen), name)
		}
		b.value(openEveryFold)
		assert.Equal(b.t, "false", b.value(scrollsSideways), "%s, %s page, 390 px", name, page)
	}
}

// checkRefresh has the reader type, open a list and go to a host in it. Then all that is above that host changes.
func checkRefresh(b *browser, recoverAll func()) {
	const link = `document.querySelector("#listed a[href$='app-011.example.com']")`
	b.value(`document.querySelector("input").value = "half typed"`)
	b.value(`document.querySelector("#listed").open = true`)
	b.value(link + `.focus()`)
	b.value(link + `.scrollIntoView({block: "center"})`)

	recoverAll()
	b.until(`document.title.startsWith("✓")`)
	assert.Equal(b.t, "true", b.value(`document.activeElement === `+link))
	assert.Equal(b.t, "true", b.value(`document.querySelector("#listed").open`))
	assert.Equal(b.t, "half typed", b.value(`document.querySelector("input").value`))
	inView := link + `.getBoundingClientRect().top > 0 && ` + link + `.getBoundingClientRect().bottom < innerHeight`
	assert.Equal(b.t, "true", b.value(inView))

	const names = `[...page.querySelectorAll("main [id]")].map(element => element.id).join()`
	reloaded := `fetch(location.href).then(reply => reply.text()).then(text => new DOMParser().parseFromString(text, "text/html"))`
	assert.Equal(b.t, b.value(reloaded+`.then(page => `+names+`)`), b.value(`(page => `+names+`)(document)`))
}

// checkBack has the reader open a list, go to a host in it, and come back.
func checkBack(b *browser) {
	const link = `document.querySelector("#listed a[href$='app-041.example.com']")`
	b.value(`document.querySelector("#listed summary").click()`)
	b.value(link + `.scrollIntoView({block: "center"})`)
	place := b.value(link + `.getBoundingClientRect().top`)
	b.follow(link + `.click()`)
	assert.Equal(b.t, "app-041.example.com", b.text("h1"))
	b.follow(`history.back()`)
	assert.Equal(b.t, "true", b.value(`document.querySelector("#listed").open`))
	assert.Equal(b.t, place, b.value(link+`.getBoundingClientRect().top`))
}

// checkPaging reaches all the hosts that are fine, by links alone.
func checkPaging(b *browser, url string) {
	b.open(url)
	b.follow(`document.querySelector("#listed a[href*='cause=']").click()`)
	seen := map[string]bool{}
	for {
		for name := range strings.SplitSeq(b.value(`[...document.querySelectorAll("#listed .row > div > a")].map(a => a.innerText)`), ",") {
			seen[name] = true
		}
		if b.value(`document.querySelector("a[rel=next]")`) == "null" {
			break
		}
		b.follow(`document.querySelector("a[rel=next]").click()`)
	}
	assert.Len(b.t, seen, 200)
	assert.Contains(b.t, b.text("#attention"), "no address works", "no list hides an outage")
	assert.Contains(b.t, b.value(firstScreen), "Outage")
	b.photograph("last-page")
}
