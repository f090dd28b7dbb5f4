package fleet_test

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/fleet/fleettest"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/report"
)

func planPromotion(t *testing.T, f *fleet.Fleet, promote fleet.Promote) (*fleet.Promotion, error) {
	hosts := fleettest.Hosts(t, f)
	return promote.Plan(f, hosts, hosts[0])
}

func TestAPromotionCoversTheHostsThatGoTogether(t *testing.T) {
	promotion, err := planPromotion(t, latchedPair(t, true).load(t), fleet.Promote{Group: "east", Force: true})
	require.NoError(t, err)
	assert.EqualValues(t, 2_000_000, promotion.Counter, "the highest is the other host's, in one cluster")
	assert.False(t, promotion.Forced, "a healthy group needs no force")
	require.Len(t, promotion.Effects, 2)
	for _, effect := range promotion.Effects {
		assert.Equal(t, []string{"east"}, effect.After)
	}
	both := []fleet.Answer{{TXT: "groups=east&&west"}}
	assert.ErrorContains(t, promotion.CheckServed([][]fleet.Answer{both, both}), "still has")
}

func TestPromotionsThatAreRefused(t *testing.T) {
	_, err := planPromotion(t, newPair(t, true, shop).load(t), fleet.Promote{Group: "east"})
	require.ErrorContains(t, err, "use `kubectl activegroups drain`")

	p := latchedPair(t, false)
	_, err = planPromotion(t, p.load(t), fleet.Promote{Group: "north", Force: true})
	require.ErrorContains(t, err, `has the group "north"`)
	_, err = planPromotion(t, p.load(t), fleet.Promote{Group: "east"})
	require.ErrorContains(t, err, "east is not healthy")
	promotion, err := planPromotion(t, p.load(t), fleet.Promote{Group: "east", Force: true})
	require.NoError(t, err)
	assert.True(t, promotion.Forced)

	p.serve(object.Drains.Collection, "", `{"metadata":{"name":"all"},"spec":{"group":"east"}}`)
	_, err = planPromotion(t, p.load(t), fleet.Promote{Group: "east", Force: true})
	assert.ErrorContains(t, err, "east is drained")
}

func TestAPromotionReplacesOnlyALatchThatItBeats(t *testing.T) {
	p := newPair(t, true, db)
	p.serve(object.Policies.Collection, "", fleettest.ManualPolicy)
	p.serve(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(db, 2))
	path := object.Latches.Path(kube.Key{Namespace: fleet.ServerName, Name: db})
	p.east.Reply("GET "+path, fleettest.LatchInWest(db, 2))
	p.west.Reply("GET "+path, fleettest.LatchInWest(db, 2_000_000))
	var puts atomic.Int64
	p.east.HandleFunc("PUT "+path, func(w http.ResponseWriter, r *http.Request) {
		var latch v1alpha1.FailoverLatch
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&latch))
		assert.Equal(t, "7", latch.ResourceVersion)
		assert.Equal(t, v1alpha1.FailoverLatchSpec{
			Version: 1, Scope: db, Counter: 1_000_000, Serving: []string{"east"}, Addresses: []string{"127.0.1.80"},
			Policy: "apps/db", Why: "promoted", By: "alice",
		}, latch.Spec)
		if puts.Add(1) == 1 {
			w.WriteHeader(http.StatusConflict)
		}
	})

	f := p.load(t)
	promotion, err := planPromotion(t, f, fleet.Promote{Group: "east", By: "alice"})
	require.NoError(t, err)
	promotion.Apply(t.Context(), f)
	require.NoError(t, f.Find("east").Err)
	assert.EqualValues(t, 2, puts.Load(), "a conflict is tried again")
	assert.ErrorIs(t, f.Find("west").Err, fleet.ErrOvertaken)
}

func TestAPromotionOfAFencedHostIsAnsweredWithoutAMajority(t *testing.T) {
	for _, isFenced := range []bool{false, true} {
		p := newPair(t, true, db)
		p.serve(object.Policies.Collection, "", fleettest.ManualPolicy)
		p.serve(object.Latches.Collection, fleet.ServerName, fleettest.LatchInWest(db, 2))
		written := make(chan v1alpha1.FailoverLatchSpec, 1)
		path := object.Latches.Path(kube.Key{Namespace: fleet.ServerName, Name: db})
		p.east.Reply("GET "+path, fleettest.LatchInWest(db, 2))
		p.east.HandleFunc("PUT "+path, func(_ http.ResponseWriter, r *http.Request) {
			var latch v1alpha1.FailoverLatch
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&latch))
			written <- latch.Spec
		})

		f := p.load(t)
		hosts := fleettest.Hosts(t, f)
		hosts[0].Wait = &report.Wait{Fenced: isFenced}
		promotion, err := fleet.Promote{Group: "west"}.Plan(f, hosts, hosts[0])
		require.NoError(t, err)
		promotion.Apply(t.Context(), f)
		require.NoError(t, f.Find("east").Err)
		assert.Equal(t, isFenced, (<-written).Unconfirmed)
	}
}
