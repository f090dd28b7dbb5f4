package compat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
)

func fetch(e *env, address, path string) string {
	e.T.Helper()
	body, err := lab.Get("http://" + address + path)
	e.Must(err)
	return body
}

func statusFacts(e *env, s *lab.Server) []string {
	e.T.Helper()
	return jsonFacts(e.T, fetch(e, s.StatusAddress, "/api/v1/status"))
}

func testStatusServer(e *env) {
	untilReleased(e, "json/status-server.txt", func() []string {
		return slices.Concat(statusFacts(e, e.One.Server), statusFacts(e, e.Two.Server))
	})

	address := e.One.Server.StatusAddress
	for _, path := range []string{"/", "/api/v1/status"} {
		assert.Contains(e.T, fetch(e, address, path), standby.Name)
		filtered := fetch(e, address, path+"?host=echo")
		assert.Contains(e.T, filtered, echo.Name)
		assert.NotContains(e.T, filtered, standby.Name)
	}
	assert.NotEmpty(e.T, fetch(e, address, "/page.css"))
	assert.NotEmpty(e.T, fetch(e, address, "/page.js"))
}

var (
	seriesLine = regexp.MustCompile(`^(\w+)\{(.*)\} `)
	labelPair  = regexp.MustCompile(`\w+="[^"]*"`)
)

// metricFacts has each metric's type, and a fact for each value of each of its labels.
func metricFacts(e *env, s *lab.Server) []string {
	e.T.Helper()
	var facts []string
	for line := range strings.SplitSeq(fetch(e, s.MetricsAddress, "/metrics"), "\n") {
		if nameAndType, found := strings.CutPrefix(line, "# TYPE "); found {
			facts = append(facts, nameAndType)
		}
		if series := seriesLine.FindStringSubmatch(line); series != nil {
			for _, label := range labelPair.FindAllString(series[2], -1) {
				facts = append(facts, series[1]+" "+label)
			}
		}
	}
	return facts
}

func testMetrics(e *env) {
	untilReleased(e, "metrics.txt", func() []string {
		return slices.Concat(metricFacts(e, e.One.Server), metricFacts(e, e.Two.Server))
	})
}

func testOutOfSight(e *env) {
	s := startReplica(e, "ns-unverified", lab.Corefile{Status: true, ActiveGroups: readOnly + "verify off\ngrace 1s"})
	e.Until(func() error { return s.HasGroups(echo.Name, e.Both...) })
	e.Two.API.Kill()
	untilReleased(e, "out-of-sight.txt", func() []string { return slices.Concat(metricFacts(e, s), statusFacts(e, s)) })

	// The default is `verify lost`, and the application still answers.
	e.UntilSight(e.One.Server, e.Two, false)
	e.Until(func() error { return e.One.Server.Serves(echo.Name, e.Both...) })
}
