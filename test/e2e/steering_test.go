package e2e

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// publishKinds publishes a load-balanced, a multi-region and a simple host.
func publishKinds(e *env) (names []string) {
	balanced, regions, simple := labtest.Host("balanced"), labtest.Host("regions"), labtest.Host("simple")
	simple.Simple = true
	// With no default region, a client that cannot be located gets every live one.
	regions.NotDefault = true
	europe := regions
	europe.Geo = "GEO-EU"
	e.Must(errors.Join(e.One.Put(e.One.Source(regions)), e.Two.Put(e.Two.Source(europe))))
	e.Healthy(balanced)
	e.Healthy(simple)
	e.UntilSettled(regions.Name, e.Both...)
	return []string{balanced.Name, regions.Name, simple.Name}
}

func TestSteering(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Requeue: "10s"})
	hosts := publishKinds(e)

	e.Run("no reply lacks an address through failovers, restarts and recoveries", func(e *env) {
		traffic := e.Traffic(e.Servers(), hosts...)
		for _, failing := range e.Both {
			survivor := failing.Others()[0]
			failing.App.Fail(lab.AllHosts)
			// The restart falls while the operators rewrite the records.
			e.UntilServed(hosts[0], survivor)
			traffic.Restart(survivor.Server)
			for _, host := range hosts {
				e.UntilSettled(host, survivor)
			}
			failing.App.Recover(lab.AllHosts)
			for _, host := range hosts {
				e.UntilSettled(host, e.Both...)
			}
		}
	})

	e.Run("in steady state steering only caps the TTLs", func(e *env) {
		const capOfTheDefaultObjective = 9
		unsteered := e.One.NewServer("ns1-unsteered", lab.Corefile{ActiveGroups: "steer off"})
		e.Must(unsteered.Start(e.T.Context()))
		defer unsteered.Kill()
		compare := func(active ...*lab.Cluster) {
			for _, host := range hosts {
				e.UntilSettled(host, active...)
				e.Until(func() error {
					for _, prefix := range []string{"", "klb.", "geo-na.klb.", "geo-eu.klb.", "demo-01.klb.", "demo-02.klb."} {
						on := answerSet(e, e.One.Server, prefix+host, math.MaxUint32)
						if off := answerSet(e, unsteered, prefix+host, capOfTheDefaultObjective); !slices.Equal(on, off) {
							return fmt.Errorf("%s%s: steered %q, unsteered %q", prefix, host, on, off)
						}
					}
					return nil
				})
			}
		}
		compare(e.Both...)
		e.Two.App.Fail(lab.AllHosts)
		compare(e.One)
		e.Two.App.Recover(lab.AllHosts)
	})

	e.Run("weights of 90 and 10 give those shares", testWeights)
	e.Run("a host goes to its last resort, and back", testLastResort)

	e.Run("deleting the active record moves the host, and deleting the last removes it", func(e *env) {
		moving := labtest.Host("moving")
		e.Healthy(moving)
		e.Must(e.Two.Annotate(moving.RecordName(), "activegroups/drain", e.Two.Name))
		e.UntilSettled(moving.Name, e.One)

		traffic := e.Traffic(e.Servers(), moving.Name)
		remove(e, e.One, moving)
		e.UntilServed(moving.Name, e.Two)
		e.Until(func() error { return e.Published(moving.Name, e.Two) })
		traffic.Stop()

		remove(e, e.Two, moving)
		e.UntilAll(func(s *lab.Server) error {
			return errors.Join(isNXDOMAIN(s, moving.Name), isNXDOMAIN(s, "klb."+moving.Name), isNXDOMAIN(s, lab.TXTName(moving.Name)))
		})
	})

	e.Run("with the operators stopped, probes alone move the answers", func(e *env) {
		e.Two.App.Fail(lab.AllHosts)
		for _, host := range hosts {
			e.UntilSettled(host, e.One)
		}
		e.One.Operator.Kill()
		e.Two.Operator.Kill()
		// Direct checks would overrule the verdicts that are written here. A move to a site
		// that has only just recovered waits for most of the objective, so that is short.
		e.Reconfigure(lab.Corefile{ActiveGroups: "verify off\nwithin 5s"})
		e.Traffic(e.Servers(), hosts...)
		for _, host := range hosts {
			h := lab.Host{Name: host}
			e.Must(e.Two.SetVerdict(e.Two.ProbeName(h), true))
			e.UntilServed(host, e.Both...)
			e.Must(e.One.SetVerdict(e.One.ProbeName(h), false))
			e.UntilServed(host, e.Two)
		}
		for _, c := range e.Both {
			records, err := c.Authoritative()
			e.Must(err)
			for _, record := range records {
				assert.NotContains(e.T, record.Leads(record.Spec.RootHost), e.Two.Gateway)
			}
		}
	})

	// Nothing dials these addresses: the operators are stopped, and the name servers have `verify off`.
	for name, kind := range map[string]struct {
		qtype    uint16
		one, two string
	}{
		"ipv6":  {dns.TypeAAAA, "2001:db8::1", "2001:db8::2"},
		"named": {dns.TypeA, "lb-1.example.net", "lb-2.example.net"},
	} {
		for _, simple := range []bool{false, true} {
			e.Run(fmt.Sprintf("%s gateways, simple=%t", name, simple), func(e *env) {
				one := labtest.Host(name + "-" + strconv.FormatBool(simple))
				one.Simple, one.Address = simple, kind.one
				two := one
				two.Address = kind.two
				e.Must(errors.Join(e.One.PutAccepted(one), e.Two.PutAccepted(two)))
				untilSample(e, lab.Question(one.Name, kind.qtype), kind.one, kind.two)
				e.Must(e.Two.SetVerdict(e.Two.ProbeName(two), false))
				untilSample(e, lab.Question(one.Name, kind.qtype), kind.one)
				untilSample(e, lab.Question("demo-02.klb."+one.Name, kind.qtype), kind.one)
			})
		}
	}
}

// answerSet returns every record that a name's address queries are answered with, and lowers the TTLs to highestTTL.
func answerSet(e *env, s *lab.Server, name string, highestTTL uint32) (records []string) {
	for range lab.Samples {
		for _, rr := range ask(e, s, name, dns.TypeA).Answer {
			rr.Header().Ttl = min(rr.Header().Ttl, highestTTL)
			records = append(records, rr.String())
		}
	}
	slices.Sort(records)
	return slices.Compact(records)
}

func untilSample(e *env, query *dns.Msg, want ...string) {
	e.T.Helper()
	e.UntilAll(func(s *lab.Server) error {
		got, err := s.Sample(query)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("%s: %s has %v, not %v", s.Name, query.Question[0].Name, got, want)
		}
		return err
	})
}

// remove deletes a source record, and waits until the operators have let go of it.
func remove(e *env, c *lab.Cluster, h lab.Host) {
	e.T.Helper()
	e.Must(c.Call(http.MethodDelete, lab.RecordsPath+"/"+h.RecordName(), nil, nil))
	e.Until(func() error {
		if _, err := c.Record(h.RecordName()); err == nil {
			return errors.New("the record is still there")
		}
		return nil
	})
}

func isNXDOMAIN(s *lab.Server, name string) error {
	reply, err := s.Query(name, dns.TypeA)
	if err == nil && reply.Rcode != dns.RcodeNameError {
		err = fmt.Errorf("%s: %s is %s", s.Name, name, dns.RcodeToString[reply.Rcode])
	}
	return err
}
