package decide

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

func TestTheDecisiveSitesGiveTheSameDecision(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(texts ...string) string { return texts[random.IntN(len(texts))] }
		group := func() string { return oneOf("a", "b", "c") }
		seldom := func() bool { return random.IntN(8) == 0 }
		verdicts := [][]string{{"t", "f", "tf", "?"}, {"f", "f", "f", "tf"}, {"f", "?"}}[seed%3]

		sites := make([]*health.Site, 1+random.IntN(30))
		for i := range sites {
			o := seen(group(), oneOf(verdicts...))
			o.Cluster, o.Host = oneOf("x", "y"), fmt.Sprint("h", i)
			o.Checked, o.InSight = !seldom(), !seldom()
			if seldom() {
				o.Drain = []string{group()}
			}
			if seldom() {
				o.Priority = []object.Tier{{group()}}
			}
			if seldom() {
				o.OperatorSet = []string{group()}
			}
			if seldom() {
				shaky(&o)
			}
			sites[i] = health.Judge(o, policy.Policy{}, false)
		}
		split := random.IntN(len(sites))
		decisive := slices.Concat(Decisive(sites[:split]), Decisive(sites[split:]))
		for _, previous := range []*Decision{nil, {Active: []string{group()}}} {
			require.Equal(t, decideOne(sites, policy.Policy{}, previous, epoch), decideOne(decisive, policy.Policy{}, previous, epoch), "seed %d", seed)
		}
	}
}
