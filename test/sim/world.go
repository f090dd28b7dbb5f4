package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/config"
	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

const (
	origin    = "k.example.com."
	namespace = "api-gateway"
	// defaultObjective is what a Corefile with no `within` promises.
	defaultObjective = 30 * time.Second
)

// world is one history as it runs.
type world struct {
	clock
	script Script
	// config is every server's, but for the names of its cluster and its peers.
	config    policy.Config
	objective time.Duration

	clusters []*cluster
	replicas []*replica
	hosts    []*host
	// targets has every host at every address.
	targets []*target
	// faults are the script's events that are in force.
	faults []*Event

	// revision counts the writes of ballots, and turns has when each was made.
	revision int
	turns    []time.Duration

	referee referee
	// trace, if set, is told of all that happens.
	trace func(line string)
}

type cluster struct {
	name     string
	index    int
	replicas []*replica
	store    objects
	// ballot is nil until a name server has written one.
	ballot    *object.Ballot
	backup    backup
	isWitness bool
	// unwritten has the changes that wait for the API to work.
	unwritten []objects
	// links are the watches on the cluster's API.
	links []*link
	// publishedSets has, by host, what the operator last read from the TXT.
	publishedSets [][]string
	// sources is by host.
	sources []sourceRecord
}

type host struct {
	label, name string
	index       int
	targets     []*target
}

// target is one host at one gateway address.
type target struct {
	host    *host
	cluster *cluster
	// number counts the cluster's addresses from 1.
	number  string
	address string
	// index is the target's place in world.targets.
	index int
	probe operatorProbe
}

func (t *target) String() string { return t.cluster.name + "/" + t.number }

// Run plays a script. It returns the first broken promise or expectation, as a *Violation. trace may be nil.
func Run(script Script, trace func(line string)) error {
	w, err := newWorld(script, trace)
	if err != nil {
		return err
	}
	return w.run()
}

func (w *world) run() error {
	w.start()
	for !w.referee.done {
		w.runNextTask()
	}
	if w.referee.violation != nil {
		return w.referee.violation
	}
	return nil
}

func newWorld(script Script, trace func(string)) (*world, error) {
	stanza := "activegroups {\ncluster a\n" + strings.Join(script.Corefile, "\n") + "\n}\n"
	parsed, err := config.ParseActiveGroups(new(caddyfile.NewDispenser("Corefile", strings.NewReader(stanza))))
	if err != nil {
		return nil, err
	}
	w := &world{script: script, config: parsed.Config, objective: defaultObjective, trace: trace}
	w.random = rand.New(rand.NewPCG(script.Seed, 0))
	if parsed.Policy.Within > 0 {
		w.objective = parsed.Policy.Within
	}
	for i, label := range script.Hosts {
		w.hosts = append(w.hosts, &host{label: label, name: label + "." + origin, index: i})
	}
	for i := range script.Replicas {
		w.addCluster(i)
	}
	return w, nil
}

func (w *world) addCluster(index int) {
	c := &cluster{name: clusterName(index), index: index, publishedSets: make([][]string, len(w.hosts)), sources: make([]sourceRecord, len(w.hosts))}
	w.clusters = append(w.clusters, c)
	addresses := 1
	if index < len(w.script.Addresses) {
		addresses = w.script.Addresses[index]
	}
	c.isWitness = addresses == 0
	for _, h := range w.hosts {
		for n := 1; n <= addresses; n++ {
			t := &target{host: h, cluster: c, number: strconv.Itoa(n), index: len(w.targets)}
			t.address = fmt.Sprintf("192.0.2.%d%d", index+1, n)
			h.targets = append(h.targets, t)
			w.targets = append(w.targets, t)
		}
	}
	for n := range w.script.Replicas[index] {
		r := &replica{world: w, name: replicaName(index, n), cluster: c, index: len(w.replicas)}
		c.replicas = append(c.replicas, r)
		w.replicas = append(w.replicas, r)
	}
}

func (w *world) start() {
	for i := range w.script.Events {
		event := &w.script.Events[i]
		w.at(event.At, w.noteChange)
		w.at(event.At, func() { w.begin(event) })
		if event.For > 0 {
			w.at(event.At+event.For, w.noteChange)
		}
	}
	w.faults = w.faultsInForce()
	for _, c := range w.clusters {
		w.at(backupTime, c.backUp)
		if !c.isWitness {
			w.write(c, w.policyObjects())
			w.startOperator(c)
		}
	}
	for _, r := range w.replicas {
		r.skew = w.between(-maxSkew, maxSkew)
		w.after(w.between(0, 2*time.Second), r.followFaults)
	}
	w.referee.start(w)
}

var policyKey = kube.Key{Namespace: namespace, Name: "all"}

func (s *Script) policySpec() *object.PolicySpec {
	spec := &object.PolicySpec{Hosts: object.Hosts{"*." + origin}, Together: s.Together, Failover: s.Failover}
	if s.Manual {
		spec.Failback = v1alpha1.FailbackManual
	}
	if s.Check != "" {
		spec.HealthCheck = &v1alpha1.HealthCheck{Protocol: s.Check, Port: 8080}
	}
	return spec
}

func (w *world) policyObjects() objects {
	if !w.script.Manual && !w.script.Together && w.script.Failover == "" && w.script.Check == "" {
		return objects{}
	}
	return objects{policies: one(policyKey, &object.Policy{Key: policyKey, Spec: *w.script.policySpec()})}
}

func (w *world) faultsInForce() []*Event {
	var faults []*Event
	for i := range w.script.Events {
		event := &w.script.Events[i]
		if event.isActiveAt(w.now) && !event.isExpectation() && event.Kind != Promote && event.Kind != Restore {
			faults = append(faults, event)
		}
	}
	return faults
}

// noteChange lets every part feel the faults that have begun or ended.
func (w *world) noteChange() {
	faults := w.faultsInForce()
	if slices.Equal(faults, w.faults) {
		return
	}
	w.faults = faults
	w.tell("in force: %v", faults)
	w.referee.noteChange()
	for _, c := range w.clusters {
		w.retryWrites(c)
	}
	for _, r := range w.replicas {
		r.followFaults()
	}
}

// begin carries out what a person does.
func (w *world) begin(event *Event) {
	switch event.Kind {
	case Drain:
		drain := &object.Drain{Name: event.String(), Group: event.Target}
		w.writeEverywhere(objects{drains: one(kube.Key{Name: drain.Name}, drain)})
		if event.For > 0 {
			w.after(event.For, func() { w.writeEverywhere(objects{drains: one[*object.Drain](kube.Key{Name: drain.Name}, nil)}) })
		}
	case Record:
		w.deleteRecords(event)
	case Prune:
		w.prunePolicy(event)
	case Promote:
		w.promote(event.Target)
	case Restore:
		w.restore(event.Target)
	}
}

// promote writes the latches that the command line would, for a person who reaches what the group's own cluster does.
func (w *world) promote(group string) {
	w.referee.noteChange()
	home := w.clusterNamed(group)
	reached := slices.DeleteFunc(slices.Clone(w.clusters), func(c *cluster) bool {
		return !w.apiWorks(c) || (len(home.replicas) > 0 && home.replicas[0].isCut("api", c))
	})
	var known *object.LatchSpec
	for _, c := range reached {
		for _, h := range w.hosts {
			known = object.WinningLatch(known, c.store.latchOf(h))
		}
	}
	spec := decide.Promotion(w.config.Policy.Priority, group, known.PromotionCounter())
	spec.Policy = policyKey.String()
	spec.Unconfirmed = slices.ContainsFunc(w.clusters, func(c *cluster) bool { return len(c.replicas) > 0 && !slices.Contains(reached, c) })
	w.referee.notePromotion(spec, len(reached) > 0)
	for _, h := range w.hosts {
		latch := &object.Latch{Key: kube.Key{Name: h.name}, Scope: h.name, Spec: *spec}
		for _, c := range reached {
			w.write(c, objects{latches: one(latch.Key, latch)})
		}
	}
}

func (w *world) clusterNamed(name string) *cluster {
	return w.clusters[slices.IndexFunc(w.clusters, func(c *cluster) bool { return c.name == name })]
}

func (w *world) tell(format string, args ...any) {
	if w.trace != nil {
		w.trace(fmt.Sprintf("%8.3fs ", w.now.Seconds()) + fmt.Sprintf(format, args...))
	}
}
