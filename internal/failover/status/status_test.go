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
	"example.com/coredns-activegroups/internal/failover/model"
	"example.com/coredns-activegroups/internal/zone/steering"
)

func manyHosts() Report {
	views := make([]model.HostView, 10000)
	for i := range views {
		name, state := fmt.Sprintf("h%05d.example.com.", i), decide.Active
		if i == 9999 {
			state = decide.LastResort
		}
		views[i] = model.HostView{Scope: name, Steering: &steering.Host{Name: name}, Decision: &decide.Decision{
			Active: []string{"a"}, Groups: []decide.Group{{Name: "a", State: state, Reason: "<script>"}},
		}}
	}
	return Report{Version: Version, Ready: true, Hosts: Hosts(views)}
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
		var report Report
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
