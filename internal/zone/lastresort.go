package zone

import (
	"fmt"
	"slices"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/zone/steering"
)

// A last resort may be a name in this zone. Such a name can be missing, or lead back to the host, and
// other hosts' records decide that. So it is checked after each change, and answered only while it works.

// lastResortCheck is what was found of a host's last resort.
type lastResortCheck struct {
	names []string
	// flaw says why they cannot be answered, or is "".
	flaw string
}

func (h *host) hasLastResortIn(origin string) bool {
	return slices.ContainsFunc(h.steering.LastResortNames(), func(name string) bool { return dnsutil.Within(name, origin) })
}

// usableSteering returns the host's steering, less a last resort that is not known to work.
func (h *host) usableSteering(origin string) *steering.Host {
	if !h.hasLastResortIn(origin) {
		return h.steering
	}
	check := h.lastResortCheck
	if check.flaw == "" && slices.Equal(check.names, h.steering.LastResortNames()) {
		return h.steering
	}
	return h.steering.WithoutLastResort()
}

// trackLastResort follows a change of a host's steering.
func (z *Zone) trackLastResort(h *host) {
	if !slices.Equal(h.lastResortCheck.names, h.steering.LastResortNames()) {
		h.lastResortCheck = lastResortCheck{}
	}
	if h.hasLastResortIn(z.config.Origin) {
		z.lastResortsInZone[h] = struct{}{}
	} else {
		delete(z.lastResortsInZone, h)
	}
}

// checkLastResorts marks the hosts whose last resort has started or stopped working. No
// check depends on the outcome of another, so one more build of those hosts settles them all.
func (z *Zone) checkLastResorts() {
	for h := range z.lastResortsInZone {
		check := lastResortCheck{names: h.steering.LastResortNames()}
		for _, name := range check.names {
			if check.flaw == "" {
				check.flaw = z.flawOfLastResort(name)
			}
		}
		if check.flaw != h.lastResortCheck.flaw || h.lastResortCheck.names == nil {
			h.lastResortCheck = check
			z.markChanged(h.name)
		}
	}
}

// flawOfLastResort follows every CNAME from a name, and says why it cannot be a last resort, or returns "".
func (z *Zone) flawOfLastResort(start string) string {
	hasAddress := false
	queue := []string{start}
	queued := map[string]bool{start: true}
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		if z.isAnsweredElsewhere(name) {
			hasAddress = true
			continue
		}
		n := z.names.Get(name)
		if n == nil {
			n, _ = z.matchFor(name)
		}
		if n == nil {
			continue
		}
		if other := z.hostWithLastResortName(name, n); other != nil {
			return fmt.Sprintf("%q leads to %q, which is on its last resort too, so the answer could loop",
				dnsutil.Display(start), dnsutil.Display(other.name))
		}
		for _, b := range n.branches {
			hasAddress = hasAddress || isAddressType(b.rrtype)
			if b.rrtype == dns.TypeCNAME && !queued[b.cnameTarget()] {
				queued[b.cnameTarget()] = true
				queue = append(queue, b.cnameTarget())
			}
		}
	}
	if !hasAddress {
		return fmt.Sprintf("%q has no address in this zone", dnsutil.Display(start))
	}
	return ""
}

func (z *Zone) isAnsweredElsewhere(name string) bool {
	if !dnsutil.Within(name, z.config.Origin) {
		return true
	}
	_, delegation := z.delegationAbove(name)
	return delegation != nil
}

// hostWithLastResortName returns a host that a name belongs to, and whose last resort in force is a name, or nil.
func (z *Zone) hostWithLastResortName(name string, n *node) *host {
	hosts := []*host{z.hosts[name]}
	if n.hostSet != nil {
		hosts = append(hosts, n.hostSet.hosts...)
	}
	for _, h := range hosts {
		if h != nil && len(h.steering.LastResortNames()) > 0 {
			return h
		}
	}
	return nil
}
