package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

// manyDecided has 10,000 hosts. The last has failed in both clusters, and the 400 before it in b.
var manyDecided = sync.OnceValue(func() *result.Result {
	s := modeltest.NewServer()
	for i := range 10000 {
		inA, inB := object.Passing, object.Passing
		if i >= 9599 {
			inB = object.Failing
		}
		if i == 9999 {
			inA = object.Failing
		}
		s.SetSite("a", fmt.Sprintf("h%05d.example.com.", i), inA)
		s.SetSite("b", fmt.Sprintf("h%05d.example.com.", i), inB)
	}
	return s.Update().Result
})

func manyHosts(filter report.Search) View {
	view := View{Describer: report.Describer{Result: manyDecided(), Steers: true, Findings: []report.Finding{{Problem: "<script>"}}}}
	view.Transitions = []report.Transition{
		{Kind: report.KindFailover, Scope: "h09599.example.com", Hosts: []string{"h09599.example.com", "h09600.example.com"}},
	}
	if filter == "other" {
		view.Sections = []Section{
			{JSONKey: "more", JSON: []byte(`{"n":1}`), Title: "<First>", Columns: []string{"Scope", "Change"}, Rows: []Row{{{Text: "x"}, {Bold: "enable", Detail: "why"}}}},
			{JSONKey: "more", JSON: []byte(`{"n":2}`), Title: "Second", Warnings: []string{"it fails"}},
		}
	}
	return view
}

func TestOtherPluginsAddSections(t *testing.T) {
	page := request(http.MethodGet, "/?host=Other").Body.String()
	for _, want := range []string{"<h2>&lt;First&gt;</h2>", `<th scope="row">x</th><td><b>enable</b> <div class="why">why</div>`, "▲ it fails"} {
		assert.Contains(t, page, want)
	}

	var fields struct {
		Ready bool
		More  []struct{ N int }
	}
	require.NoError(t, json.Unmarshal(request(http.MethodGet, "/api/v1/status?host=other").Body.Bytes(), &fields))
	assert.True(t, fields.Ready)
	assert.Equal(t, []struct{ N int }{{1}, {2}}, fields.More)
}

func request(method, target string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	Handler(manyHosts).ServeHTTP(recorder, httptest.NewRequest(method, target, nil))
	return recorder
}

func TestThePageStaysSmallAndPutsTroubleFirst(t *testing.T) {
	page := request(http.MethodGet, "/").Body.String()
	assert.Equal(t, 1+maxTroubledRows/2+maxListedRows, strings.Count(page, `<li id="host-`))
	assert.Less(t, strings.Index(page, "h09999"), strings.Index(page, "h09599"))
	assert.Less(t, strings.Index(page, "h09599"), strings.Index(page, "h00000"))
	assert.Contains(t, page, "Outage: no address works for 1 of 10000 hosts, and 400 more are degraded.")
	assert.Contains(t, page, "<b>400 hosts:</b> b is unhealthy; served by a")
	assert.Contains(t, page, "30 of 9599 hosts")
	assert.Contains(t, page, "&lt;script&gt;")
}

func TestASearchShowsNoOtherHost(t *testing.T) {
	for _, path := range []string{"/", "/api/v1/status"} {
		body := request(http.MethodGet, path+"?host=h09600").Body.String()
		assert.Contains(t, body, "failover")
		assert.NotContains(t, body, "h09599")
	}
}

func TestAServerThatIsNotReadySaysSo(t *testing.T) {
	assert.Contains(t, get(Handler(func(report.Search) View { return View{} }), "/"), "Not ready")
}

func TestReadersShareAnOverviewButNeverTheJSON(t *testing.T) {
	view := manyHosts("")
	synctest.Test(t, func(t *testing.T) {
		h := Handler(func(report.Search) View { return view })
		assert.Contains(t, get(h, "/"), "of 10000 hosts")
		view.Result = modeltest.NewServer().Update().Result
		assert.Contains(t, get(h, "/"), "of 10000 hosts")
		assert.Contains(t, get(h, "/api/v1/status"), `"hosts":[]`)
		time.Sleep(2 * time.Second)
		assert.Contains(t, get(h, "/"), "No cluster has a host yet.")
	})
}

func get(h http.Handler, target string) string {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, target, nil))
	return recorder.Body.String()
}

func TestTheJSONHasEveryHostUnlessFiltered(t *testing.T) {
	for target, want := range map[string]int{"/api/v1/status": 10000, "/api/v1/status?host=H00042.example.com.": 1, "/api/v1/status?host=x.y": 0} {
		var report report.Report
		require.NoError(t, json.Unmarshal(request(http.MethodGet, target).Body.Bytes(), &report))
		assert.Equal(t, 1, report.Version)
		assert.Len(t, report.Hosts, want)
	}
}

func TestItIsReadOnly(t *testing.T) {
	assert.Equal(t, http.StatusMethodNotAllowed, request(http.MethodPost, "/").Code)
	assert.Equal(t, http.StatusNotFound, request(http.MethodGet, "/front.html").Code)
}

func BenchmarkPageOf10000Hosts(b *testing.B) {
	h := Handler(manyHosts)
	get(h, "/")
	for b.Loop() {
		get(h, "/")
	}
}

func BenchmarkOverviewOf10000Hosts(b *testing.B) {
	view := manyHosts("")
	for b.Loop() {
		newOverview(view.Describer, time.Now())
	}
}
