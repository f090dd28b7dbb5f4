package system

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
	"example.com/coredns-activegroups/test/resolvers"
)

const databasePolicy = `{apiVersion: activegroups.internal/v1alpha1, kind: FailoverPolicy, metadata: {name: db, namespace: api-gateway},
  spec: {hosts: [db.k.example.com], failback: Manual, priority: [[demo-01], [demo-02]]}}`

// partitions is two sites and a witness behind Unbound and BIND, which know both name servers.
type partitions struct {
	*env
	// db has manual failback, and web has no policy.
	db, web   lab.Host
	resolvers []*resolvers.Resolver
}

func testPartitions(t *testing.T) {
	options := resolvers.LabOptions("within 10s")
	options.Witness, options.Links, options.Routes = true, true, true
	p := partitions{env: labtest.Start(t, options), db: labtest.Host("db"), web: labtest.Host("web")}
	p.Must(resolvers.Delegate(t.Context(), p.Lab))
	p.Healthy(p.db)
	p.Healthy(p.web)
	for _, c := range p.Both {
		_, err := c.Kubectl(t.Context(), databasePolicy, "apply", "-f", "-")
		p.Must(err)
	}
	unbound, err := resolvers.StartUnbound(t.Context(), p.Lab)
	p.Must(err)
	bind, err := resolvers.StartBIND(t.Context(), p.Lab)
	p.Must(err)
	p.resolvers = []*resolvers.Resolver{unbound, bind}
	p.untilCalm()

	for _, c := range []*lab.Cluster{p.Witness, p.Two, p.One} {
		for _, way := range []struct {
			name    string
			out, in bool
		}{{"reaches nobody", true, false}, {"is reached by nobody", false, true}, {"is cut off", true, true}} {
			p.Run(c.Name+" "+way.name, func(e *env) {
				p := p
				p.env = e
				p.cutOff(c, way.out, way.in)
			})
		}
	}
	p.Run("the primary reports its own failure", func(e *env) { p.env = e; p.reportedFailure() })
	p.Run("the primary dies", func(e *env) { p.env = e; p.death() })
}

// untilCalm waits until the primary has the traffic, and a majority would find its loss.
func (p partitions) untilCalm() {
	for _, c := range p.WithWitness() {
		p.UntilMetric(c.Server, "coredns_activegroups_voter_able", 3)
		p.UntilMetric(c.Server, "coredns_activegroups_cluster_in_sight", 3)
	}
	p.UntilServed(p.db.Name, p.One)
	p.UntilServed(p.web.Name, p.Both...)
	for _, s := range p.Servers() {
		p.Until(func() error {
			worst, err := s.Metric(`coredns_activegroups_worst_case_seconds{check="request",host="db.k.example.com"}`)
			assert.LessOrEqual(p.T, worst, 15.0)
			return err
		})
	}
	p.Until(func() error { return p.resolve(p.One) })
}

// resolve returns nil if every resolver gives a cluster's address. Whatever is cut, the other host has to get one from each name server.
func (p partitions) resolve(want *lab.Cluster) error {
	for _, s := range p.Servers() {
		if s.Ready() == nil {
			_, err := s.Addresses(p.web.Name)
			p.Must(err)
		}
	}
	var errs []error
	for _, r := range p.resolvers {
		address, err := resolvers.Lookup(r.Address, p.db.Name)
		if err == nil && address.A.String() != want.Gateway {
			err = fmt.Errorf("%s gives %s", r.Name, address.A)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (p partitions) isFenced(s *lab.Server) bool {
	reply, err := s.Query(p.db.Name, dns.TypeA)
	p.Must(err)
	return reply.Rcode == dns.RcodeServerFailure
}

func (p partitions) cutOff(c *lab.Cluster, out, in bool) {
	for _, peer := range c.Peers() {
		if out {
			c.Cut(peer)
		}
		if in {
			peer.Cut(c)
		}
	}
	moves := c == p.One && in
	if moves {
		p.untilOnStandby(func() {
			if out && p.Two.Server.HasAddresses(p.db.Name, p.Two.Gateway) == nil {
				require.True(p.T, p.isFenced(p.One.Server), "the standby is answered, and the primary's server has not stopped")
			}
		})
	} else {
		p.staysOnPrimary(c, out, in)
	}
	if c != p.Witness {
		require.Equal(p.T, out, p.isFenced(c.Server))
		_, err := c.Server.TXT(p.db.Name)
		p.Must(err)
	}

	for _, peer := range c.Peers() {
		c.Mend(peer)
		peer.Mend(c)
	}
	if moves {
		p.UntilServed(p.db.Name, p.Two)
		p.promotePrimary()
	}
	p.untilCalm()
}

// staysOnPrimary resolves until those who have lost a cluster have it out of sight, which takes longer than a verdict.
func (p partitions) staysOnPrimary(c *lab.Cluster, out, in bool) {
	p.Until(func() error {
		p.Must(p.resolve(p.One))
		for _, peer := range c.Peers() {
			if (out && isInSight(c, peer)) || (in && isInSight(peer, c)) {
				return errors.New("the cut has yet to be noticed")
			}
		}
		return nil
	})
	if in {
		p.UntilMetric(c.Peers()[0].Server, fmt.Sprintf("coredns_activegroups_voter_able{cluster=%q}", c.Name), 0)
	}
}

func isInSight(from, c *lab.Cluster) bool {
	inSight, _ := from.Server.Metric(fmt.Sprintf("coredns_activegroups_cluster_in_sight{cluster=%q}", c.Name))
	return inSight == 1
}

// untilOnStandby is called as a fault begins.
func (p partitions) untilOnStandby(meanwhile func()) {
	began := time.Now()
	p.Until(func() error {
		meanwhile()
		return p.resolve(p.Two)
	})
	p.T.Logf("measured: both resolvers give the standby after %s", time.Since(began).Round(100*time.Millisecond))
}

func (p partitions) promotePrimary() {
	for _, s := range p.Servers() {
		p.UntilMetric(s, `coredns_activegroups_latch_waiting{cause="failure",group="demo-01"`, 1)
	}
	path := object.Latches.Path(kube.Key{Namespace: lab.ServerNamespace, Name: p.db.Name})
	var latch struct{ Spec object.LatchSpec }
	p.Until(func() error {
		err := p.One.Call(http.MethodGet, path, nil, &latch)
		if err == nil && !slices.Equal(latch.Spec.Out, []string{p.One.Name}) {
			err = errors.New("the primary's cluster has yet to store the latch")
		}
		return err
	})
	p.Must(p.One.Patch(path, `{"spec": {"counter": %d, "serving": ["demo-01"], "tier": 0, "out": null, "why": "promoted"}}`, latch.Spec.PromotionCounter()))
}

func (p partitions) reportedFailure() {
	p.One.App.Fail(p.db.Name)
	p.untilOnStandby(func() {
		for _, s := range p.Servers() {
			require.False(p.T, p.isFenced(s))
		}
	})
	p.One.App.Recover(p.db.Name)
	p.promotePrimary()
	p.untilCalm()
}

func (p partitions) death() {
	for _, peer := range p.One.Peers() {
		peer.Links[p.One.Name].Set(lab.Silent)
	}
	p.One.App.Hang(lab.AllHosts)
	p.One.Server.Kill()
	p.untilOnStandby(func() { require.False(p.T, p.isFenced(p.Two.Server)) })
}
