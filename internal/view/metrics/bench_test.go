package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

func BenchmarkScrapeOf10000Hosts(b *testing.B) {
	s := modeltest.NewServer()
	for i := range 10000 {
		host := fmt.Sprintf("h%05d.example.com.", i)
		s.SetSite("a", host, object.Passing)
		s.SetSite("b", host, object.Passing)
	}
	latest := ServedResult{Result: s.Update().Result, Serving: func(string) report.Serving { return report.Serving{Steered: true} }}
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector{Results: func() []ServedResult { return []ServedResult{latest} }})
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept-Encoding", "gzip")
	for b.Loop() {
		handler.ServeHTTP(&httptest.ResponseRecorder{}, request)
	}
}
