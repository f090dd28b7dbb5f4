package system

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// apexPrefix starts the names of the hosts that have a zone of their own.
const apexPrefix = "apex-"

// shape is one host, and how each cluster publishes it.
type shape struct {
	name     string
	kinds    [2]kind
	simple   [2]bool
	gateways int
}

// allShapes returns every combination for clusters that are alike, and some for clusters that differ.
func allShapes() []shape {
	var shapes []shape
	add := func(kinds [2]kind, simple [2]bool, gateways int, prefix string) {
		name := fmt.Sprintf("%s%s-%s-%t-%t-%d.%s", prefix, kinds[0], kinds[1], simple[0], simple[1], gateways, lab.Zone)
		shapes = append(shapes, shape{name, kinds, simple, gateways})
	}
	for _, simple := range []bool{true, false} {
		for _, k := range []kind{ipv4Only, ipv6Only, dualStack, named, mixed} {
			for gateways := 1; gateways <= 2; gateways++ {
				add([2]kind{k, k}, [2]bool{simple, simple}, gateways, "")
				add([2]kind{k, k}, [2]bool{simple, simple}, gateways, "*.any-")
				add([2]kind{k, k}, [2]bool{simple, simple}, gateways, apexPrefix)
			}
		}
		for _, kinds := range [][2]kind{{ipv4Only, named}, {named, ipv4Only}, {dualStack, ipv4Only}, {ipv4Only, ipv6Only}, {ipv6Only, named}} {
			add(kinds, [2]bool{simple, simple}, 1, "")
		}
		add([2]kind{ipv4Only, ipv4Only}, [2]bool{simple, !simple}, 1, "")
	}
	return shapes
}

// zonesOf returns the lab's zone, and one for each host that is at an apex.
func zonesOf(shapes []shape) []string {
	zones := []string{lab.Zone}
	for _, s := range shapes {
		if strings.HasPrefix(s.name, apexPrefix) {
			zones = append(zones, s.name)
		}
	}
	return zones
}

// hasCNAMEBesideAddress reports whether the builder gives the host's own name both, of which only one can be answered.
func (s shape) hasCNAMEBesideAddress() bool {
	var hasCNAME, hasAddress bool
	for c, k := range s.kinds {
		hasCNAME = hasCNAME || !s.simple[c] || k == named || k == mixed
		hasAddress = hasAddress || (s.simple[c] && k != named)
	}
	return hasCNAME && hasAddress
}

func (s shape) publish(e *env, gateways [2][2]*gateway) {
	for c, cluster := range e.Both {
		for g, gateway := range gateways[c][:s.gateways] {
			h := lab.Host{Name: s.name, Simple: s.simple[c], Interval: "3s"}
			h.Record = fmt.Sprintf("%s-gateway-%d", h.RecordName(), g)
			record, err := cluster.BuiltSource(h, gateway.addresses(s.kinds[c])...)
			e.Must(err)
			e.Must(cluster.Put(record))
		}
	}
}

// sample returns where A and AAAA queries send a host's clients, sorted. It fails if a client gets nothing from either.
func sample(server *lab.Server, host string) ([]string, error) {
	host = strings.Replace(host, "*", "anything", 1)
	var all []string
	for range lab.Samples {
		var found []string
		for _, qtype := range []uint16{dns.TypeA, dns.TypeAAAA} {
			reply, err := server.Query(host, qtype)
			if err != nil {
				return nil, err
			}
			addresses, _ := lab.AddressesOf(reply) // one family is enough
			found = append(found, addresses...)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no address for %s", server.Name, host)
		}
		all = append(all, found...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// isAnsweredWith returns nil if the host's clients get the wanted addresses, and no others.
func (s shape) isAnsweredWith(got, want []string) error {
	slices.Sort(want)
	isUnwanted := func(address string) bool { return !slices.Contains(want, address) }
	if slices.Equal(got, want) || (s.hasCNAMEBesideAddress() && !slices.ContainsFunc(got, isUnwanted)) {
		return nil
	}
	return fmt.Errorf("%s has %v, not %v", s.name, got, want)
}

// This test is not parallel, because the operators take both cores.
func TestEveryShapeOfGateway(t *testing.T) {
	gateways, hostsFile := newGateways()
	shapes := allShapes()
	e := labtest.Start(t, lab.Options{Hosts: hostsFile, Zones: zonesOf(shapes)})
	for _, g := range slices.Concat(gateways[0][:], gateways[1][:]) {
		g.start(e)
	}
	for _, s := range shapes {
		s.publish(e, gateways)
	}

	// untilUsing waits until each host is answered with the gateways for which isUsed is true.
	published := false
	untilUsing := func(e *env, isUsed func(s shape, cluster, gateway int) bool) {
		for _, s := range shapes {
			var want []string
			for c := range gateways {
				for g, gateway := range gateways[c][:s.gateways] {
					if isUsed(s, c, g) {
						want = append(want, gateway.addresses(s.kinds[c])...)
					}
				}
			}
			e.UntilAll(func(server *lab.Server) error {
				got, err := sample(server, s.name)
				if err != nil {
					require.False(e.T, published, "a published host never lacks an address: %v", err)
					return err
				}
				return s.isAnsweredWith(got, want)
			})
		}
		published = true
	}
	all := func(shape, int, int) bool { return true }

	e.Run("all are used", func(e *env) { untilUsing(e, all) })
	e.Run("check names the operator's trouble with IPv6", func(e *env) {
		kubeconfig, err := e.Advertise(e.T.Context())
		e.Must(err)
		check := exec.Command(lab.Bin("kubectl-activegroups"), "--contexts", "demo-01,demo-02", "check")
		check.Env = []string{"KUBECONFIG=" + kubeconfig}
		output, _ := check.CombinedOutput() // findings are an exit code too
		require.Contains(e.T, string(output), "The operator cannot make a probe for an IPv6 address")
	})
	e.Run("with require all, a failed gateway takes its cluster out", func(e *env) {
		gateways[0][1].stop()
		untilUsing(e, func(s shape, cluster, _ int) bool { return cluster == 1 || s.gateways == 1 })
	})
	e.Run("with require any, it leaves alone", func(e *env) {
		e.Reconfigure(lab.Corefile{ActiveGroups: "require any"})
		untilUsing(e, func(_ shape, cluster, gateway int) bool { return cluster == 1 || gateway == 0 })
	})
	gateways[0][1].start(e)
	e.Run("it returns", func(e *env) { untilUsing(e, all) })
	e.Run("with the operators stopped, a failed cluster leaves", func(e *env) {
		e.One.Operator.Kill()
		e.Two.Operator.Kill()
		gateways[1][0].stop()
		gateways[1][1].stop()
		untilUsing(e, func(_ shape, cluster, _ int) bool { return cluster == 0 })
	})
}
