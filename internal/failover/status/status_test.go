package status

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/report"
)

func manyHosts(filter Filter) View {
	hosts := make([]report.Host, 10000)
	for i := range hosts {
		name, state := fmt.Sprintf("h%05d.example.com", i), decide.Active
		if i == 9999 {
			state = decide.LastResort
		}
		hosts[i] = report.Host{
			Name: name, Scope: name, Active: []string{"a"}, OperatorCaughtUp: true,
			Groups: []report.Group{{Name: "a", State: state, Reason: "<script>"}},
		}
	}
	report.SortByUrgency(hosts)
	view := View{Report: report.Report{Version: report.Version, Ready: true, Hosts: hosts}}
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
	assert.Equal(t, maxRows, strings.Count(page, `<th scope="row">`))
	assert.Less(t, strings.Index(page, "h09999"), strings.Index(page, "h00000"))
	assert.Contains(t, page, "100 of 10000 hosts")
	assert.Contains(t, page, "&lt;script&gt;")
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
	assert.Equal(t, http.StatusNotFound, request(http.MethodGet, "/page.html").Code)
}

func BenchmarkPageOf10000Hosts(b *testing.B) {
	for b.Loop() {
		request(http.MethodGet, "/")
	}
}
