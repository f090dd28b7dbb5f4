package compat

import (
	"regexp"
	"slices"
	"strings"

	"example.com/coredns-activegroups/test/lab"
)

func fetch(e *env, address, path string) string {
	e.T.Helper()
	body, err := lab.Get("http://" + address + path)
	e.Must(err)
	return body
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
	want := released(e.T, "metrics.txt")
	e.Until(func() error {
		return containsAll(slices.Concat(metricFacts(e, e.One.Server), metricFacts(e, e.Two.Server)), want)
	})
}
