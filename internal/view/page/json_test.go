package page

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/view/report"
)

const jsonPath = "/api/v1/status"

func TestTheJSONIsThatOfTheWholeReport(t *testing.T) {
	view := manyHosts("")
	view.Findings = []report.Finding{{Problem: `"hosts":[`}}
	synctest.Test(t, func(t *testing.T) {
		whole := view.Report(time.Now(), "")
		slices.Reverse(whole.Hosts)
		slices.SortFunc(whole.Hosts, report.CompareUrgency)
		whole.Transitions = view.Transitions
		want, err := json.Marshal(whole)
		require.NoError(t, err)

		got := get(Handler(func(report.Search) View { return view }), jsonPath)
		isSame := got == string(want)+"\n"
		assert.True(t, isSame, "the JSON starts with %.500s", got)
	})
}

// stalledReader takes nothing until leave is closed, and then has gone.
type stalledReader struct {
	http.ResponseWriter
	stalled, leave chan struct{}
}

func (r stalledReader) Write([]byte) (int, error) {
	close(r.stalled)
	<-r.leave
	return 0, errors.New("the reader has gone")
}

func TestAStalledReaderOfTheJSONCostsFewHostsAndHoldsUpNoOther(t *testing.T) {
	described := 0
	view := manyHosts("")
	view.RestoreSince = func(*report.Host) { described++ }
	h := Handler(func(report.Search) View { return view })

	reader := stalledReader{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.PanicsWithValue(t, http.ErrAbortHandler, func() { h.ServeHTTP(reader, httptest.NewRequest(http.MethodGet, jsonPath, nil)) })
	}()
	<-reader.stalled
	assert.Contains(t, get(h, jsonPath+"?host=h00042"), "h00042")
	close(reader.leave)
	<-ended
	assert.Less(t, described, 200)
}

func BenchmarkJSONOf10000Hosts(b *testing.B) {
	h := Handler(manyHosts)
	manyDecided()
	for b.Loop() {
		h.ServeHTTP(&httptest.ResponseRecorder{}, httptest.NewRequest(http.MethodGet, jsonPath, nil))
	}
}
