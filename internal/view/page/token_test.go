package page

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/object/objecttest"
	"example.com/coredns-activegroups/internal/view/report"
)

func TestOnlyAPeersOverdueTokenIsMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := modeltest.NewServer()
		s.SetSite("a", "echo.example.com.", object.Passing)
		decided := s.Update().Result
		token := kube.TokenClaims{Issued: time.Now(), Expires: time.Now().Add(24 * time.Hour)}
		for i := range decided.Clusters {
			decided.Clusters[i].Client = &objecttest.Cluster{Token: token}
		}
		h := Handler(func(report.Search) View { return View{Describer: report.Describer{Result: decided}} })

		time.Sleep(15 * time.Hour)
		assert.Regexp(t, `token has 9 ?h[^<]* left of \d`, get(h, "/"))
		assert.NotContains(t, get(h, "/"), "renew the token")
		time.Sleep(2 * time.Hour)
		assert.Equal(t, 1, strings.Count(get(h, "/"), "renew the token"))
		assert.Equal(t, 1, strings.Count(get(h, "/api/v1/status"), `"tokenExpiresSoon":true`))
	})
}
