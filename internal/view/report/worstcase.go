package report

import (
	"fmt"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/object"
)

// CacheFloor is the shortest time for which CoreDNS's cache and Knot Resolver keep an answer by default, whatever its TTL.
const CacheFloor = 5 * time.Second

// Serving says how a host is answered.
type Serving struct {
	// Steered is set if a zone follows the decision at once.
	Steered bool
	// MaxTTL is the zone's own cap on TTLs, or 0.
	MaxTTL uint32
}

// Bound is a host's worst case: the longest time from a failure to the last cached answer with the failed address.
type Bound struct {
	// Unbounded says why some failure may never be noticed. BoundOf then leaves the times zero.
	Unbounded string
	// Detection, Fall, Vote and Cached follow each other. Vote is what a majority waits for those who may be cut off.
	Detection, Fall, Vote, Cached time.Duration
	// NeedsPerson names the failures that the times do not hold for, if there are any.
	NeedsPerson string
	// ConnectOnly is set if nothing checks the application, but a dead gateway would be found.
	ConnectOnly bool
	// Floored is the whole time behind a cache that keeps every answer for CacheFloor.
	Floored time.Duration
	// Speed is that of the slowest name server whose checks the verdict waits for.
	Speed Speed
}

// Speed is how one name server checks one host.
type Speed struct {
	// Rules are those that it derives its pace from.
	Rules policy.Policy
	// Spacing is how many planned intervals lie between two attempts, and is at least 1. Start is how many can pass before the first that fails.
	Spacing, Start float64
	// Acting is how long the slowest of all name servers takes over the hosts of a gateway that dies.
	Acting time.Duration
	// IsTakeover is set for a server in another cluster than the site.
	IsTakeover, ShortOfCPU bool
}

// Total returns the whole time of a worst case that is bounded.
func (w Bound) Total() time.Duration { return w.Detection + w.Fall + w.Vote + w.Cached }

// Misses says why the worst case is over the objective of some rules, or returns "".
// A host that nothing bounds misses only an objective that is written: its owner may have chosen so, as with `verify off`.
func (w Bound) Misses(rules policy.Policy) string {
	within := rules.Objective().Within
	switch {
	case w.Unbounded != "" && rules.Within == 0:
		return ""
	case w.Unbounded != "":
		return w.Unbounded
	case w.Total()-w.Vote <= within:
		// The objective is for the checks and the caches. Whoever asks for a quorum has asked for its wait.
		return ""
	case w.Speed.Rules.Objective().Within != within:
		return fmt.Sprintf("a failover can take %s, because a name server that checks it has another `within`, or none", w.Total())
	case w.Speed.ShortOfCPU:
		return fmt.Sprintf("a failover can take %s, because a name server that checks it is short of CPU or memory", w.Total())
	case w.Speed.IsTakeover && w.Speed.Start > 1:
		return fmt.Sprintf("a failover can take %s, because its namespace has too many checks for another cluster to take over in time", w.Total())
	case w.Speed.Spacing > 1:
		return fmt.Sprintf("a failover can take %s, because its namespace has too many checks, and each is made %.1f times less often", w.Total(), w.Speed.Spacing)
	}
	return fmt.Sprintf("a failover can take %s, because `fall` takes %s of it", w.Total(), w.Fall)
}

// BoundOf returns the worst case of a host: that of its slowest site.
func BoundOf(latest *result.Result, host *result.Host, serving Serving) Bound {
	if !serving.Steered {
		return Bound{Unbounded: "no kuadrant plugin follows the decision for it, so the answers wait for the operator"}
	}
	rules := latest.RulesFor(host)
	if why := WhyUnchecked(host); why != "" {
		isBlind := func(site result.Site) bool { return site.Checked || len(site.Readings) == 0 }
		return Bound{Unbounded: why, ConnectOnly: rules.Verify == policy.VerifyAlways && !slices.ContainsFunc(host.Sites, isBlind)}
	}
	var worst Bound
	for _, site := range host.Sites {
		if why := whyUnbounded(site, rules); why != "" {
			return Bound{Unbounded: why}
		}
		ttl := lowestCap(addressTTL(site), serving.MaxTTL, host.MaxTTL)
		if next := boundOfSite(latest, host, site, ttl); next.Total() > worst.Total() {
			worst = next
		}
	}
	losses := lossesOf(latest, host)
	switch {
	case losses == nil:
	case !slices.Contains(losses.Survives, reportedFailure):
		worst.NeedsPerson = "any failure"
	case !slices.Contains(losses.Survives, silentPrimary):
		worst.NeedsPerson = silentPrimary
	case rules.Spec().IsVotedOn():
		// The wait runs beside that for the answers from before the first failure, and those given during it have the short TTL.
		afterVerdict := rules.Objective().FenceWait() + policy.PublishTime + seconds(policy.FailingTTL) + policy.CacheRounding
		worst.Vote = max(afterVerdict-worst.Cached, 0)
		worst.Floored = max(worst.Floored, worst.Detection+worst.Fall+afterVerdict-seconds(policy.FailingTTL)+CacheFloor)
	}
	return worst
}

// boundOfSite returns the longer of two: a hang that the slowest server at home has to find,
// and one that takes home's servers with it, so that the quickest of the others has to.
func boundOfSite(latest *result.Result, host *result.Host, site result.Site, ttl uint32) Bound {
	rules, team := latest.RulesFor(host), site.Readings[0].Probe.Key.Namespace
	home, _ := latest.Cluster(site.Cluster)
	var atHome, takeover Bound
	acting := longestActing(latest)
	for _, cluster := range latest.Clusters {
		for _, server := range cluster.CheckSpeeds {
			speed := Speed{Rules: rulesIn(latest, host, server), Acting: acting, ShortOfCPU: server.ShortOfCPU, IsTakeover: cluster.Name != site.Cluster}
			if !speed.IsTakeover {
				speed.Spacing = max(1, server.Home.Of(team))
				speed.Start = speed.Spacing
				if next := ofCheck(rules, speed, ttl); next.Total() > atHome.Total() {
					atHome = next
				}
				continue
			}
			speed.Spacing = max(1, server.Takeover.Of(team))
			speed.Start = speed.Spacing
			if len(home.CheckSpeeds) > 0 && !speed.Rules.Objective().IsCheckedFromOutside() {
				// Home's silence shows after an interval. Its checks then start here, one after another.
				speed.Start = 1 + server.Takeover.Of(team)
			}
			if next := ofCheck(rules, speed, ttl); takeover.Total() == 0 || next.Total() < takeover.Total() {
				takeover = next
			}
		}
	}
	switch {
	case takeover.Total() > atHome.Total():
		return takeover
	case atHome.Total() == 0:
		return ofCheck(rules, Speed{Rules: rules, Spacing: 1, Start: 1}, ttl)
	}
	return atHome
}

func longestActing(latest *result.Result) time.Duration {
	var longest float64
	for _, cluster := range latest.Clusters {
		for _, server := range cluster.CheckSpeeds {
			longest = max(longest, server.ActingSeconds)
		}
	}
	return time.Duration(longest * float64(time.Second))
}

// rulesIn returns those by which a name server checks a host: its own Corefile's `within`, unless the host's policy has one.
func rulesIn(latest *result.Result, host *result.Host, server object.CheckSpeed) policy.Policy {
	rules := latest.Policy
	if !server.Own {
		rules.Within = server.Within
	}
	if host.Policy != nil {
		rules = rules.With(&host.Policy.Spec)
	}
	return rules
}

func whyUnbounded(site result.Site, rules policy.Policy) string {
	switch {
	case len(site.Readings) > 0 && site.Readings[0].Probe.OfPolicy:
		return ""
	case rules.Verify == policy.VerifyLost || rules.Verify == policy.VerifyOff:
		return "nothing but the operator's probes checks it, and they never notice an application that hangs"
	case len(site.Readings) == 0:
		return "the operator has made no probe for it in cluster " + site.Cluster
	}
	for _, reading := range site.Readings {
		if reading.Probe.Request.ConnectOnly {
			return "its probe in cluster " + site.Cluster + " needs secret headers, so a direct check only connects and would not notice a hang"
		}
		if reading.TurnedAway != "" && reading.Level == health.Up {
			return fmt.Sprintf("its probe in cluster %s passes, but the direct check of %s %s, so a hang would not be noticed",
				site.Cluster, dnsutil.Display(reading.Probe.Request.Address), reading.TurnedAway)
		}
	}
	return ""
}

// ofCheck takes a hang, which is the slowest failure to find, or a dead gateway if its hosts take long to act on.
// Two answers can be the last to expire: one with the full TTL from just before the first failed
// attempt ended, and one with the short TTL from just before the verdict.
func ofCheck(rules policy.Policy, speed Speed, ttl uint32) Bound {
	pace := speed.Rules.Objective().Pace
	intervals := func(n float64) time.Duration {
		return time.Duration(n * float64(pace.Interval)).Round(time.Millisecond)
	}
	ofHang, ofDeadGateway := intervals(speed.Start)+pace.ReplyLimit, pace.Interval+pace.ConnectLimit+speed.Acting
	speed.ShortOfCPU = speed.ShortOfCPU || ofDeadGateway > ofHang
	firstFailure := max(ofHang, ofDeadGateway) + policy.PublishTime
	detection := firstFailure + intervals(float64(pace.Failures-1)*speed.Spacing) + policy.Margin

	verdict := detection + rules.Fall
	lastExpiry := max(firstFailure+seconds(ttl), verdict+seconds(min(ttl, policy.FailingTTL))) + policy.CacheRounding
	floored := max(lastExpiry, verdict+CacheFloor+policy.CacheRounding)
	return Bound{Detection: detection, Fall: rules.Fall, Cached: lastExpiry - verdict, Floored: floored, Speed: speed}
}

// BoundOfProbes returns the worst case of the failures that a host's probes notice, which a hang is not.
// The operator starts each interval when the last attempt has ended.
func BoundOfProbes(host *result.Host, rules policy.Policy, serving Serving) Bound {
	var worst Bound
	for _, site := range host.Sites {
		for _, reading := range site.Readings {
			if reading.Probe.OfPolicy {
				continue
			}
			attempts := time.Duration(reading.Probe.FailureThreshold + 1)
			next := Bound{
				Detection: attempts * (reading.Probe.Interval + policy.OperatorConnectLimit),
				Fall:      rules.Fall,
				Cached:    seconds(lowestCap(addressTTL(site), serving.MaxTTL, host.MaxTTL)),
			}
			if next.Total() > worst.Total() {
				worst = next
			}
		}
	}
	return worst
}

func addressTTL(site result.Site) uint32 {
	var ttl uint32
	for _, source := range site.Sources {
		ttl = max(ttl, source.AddressTTL)
	}
	return ttl
}

// lowestCap applies caps to a TTL. A cap of 0 is none.
func lowestCap(ttl uint32, caps ...uint32) uint32 {
	for _, limit := range caps {
		if limit > 0 {
			ttl = min(ttl, limit)
		}
	}
	return ttl
}

func seconds(ttl uint32) time.Duration { return time.Duration(ttl) * time.Second }

// ServingFunc says how the host with a canonical name is answered.
type ServingFunc func(host string) Serving

// Miss is a host whose worst case is over its objective.
type Miss struct {
	Host, Why string
	Within    time.Duration
}

// Missed returns the hosts that miss their objectives, sorted by name.
func Missed(latest *result.Result, serving ServingFunc) []Miss {
	var missed []Miss
	if latest.IsWitness() {
		return nil
	}
	for host := range latest.Hosts() {
		rules := latest.RulesFor(host)
		if why := BoundOf(latest, host, serving(host.Name)).Misses(rules); why != "" {
			missed = append(missed, Miss{Host: host.Name, Why: why, Within: rules.Objective().Within})
		}
	}
	return missed
}
