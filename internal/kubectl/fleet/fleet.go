// Package fleet reads several clusters once, and asks their name servers, for
// the command line. It judges no health: it shows what they have decided.
package fleet

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/roles"
	"example.com/coredns-activegroups/internal/object"
)

// ServerName is the name of the name server's Deployment, Service, ConfigMap and account.
const ServerName = "kuadrant-coredns"

// Fleet is the clusters that a command works on.
type Fleet struct {
	Clusters []*Cluster
	// Namespace limits the records that are read; empty for all.
	Namespace       string
	ServerNamespace string
	// Settings come from the first Corefile that is found.
	Settings Settings
	// LeftOut names the name servers' peers that are not among Clusters.
	LeftOut []string
}

// Cluster is one cluster, and what has been read from it.
type Cluster struct {
	Name, Context string
	Config        *rest.Config
	API           *kube.ConfigClient
	// Core is for Secrets, tokens and the other objects for which client-go has types.
	Core *corev1client.CoreV1Client
	// Err is why the cluster could not be read.
	Err error

	// IsWitness is set if it has a name server, and no Kuadrant.
	IsWitness bool

	Records     []*Record
	Probes      []*object.Probe
	falseProbes map[probeKey]*object.Probe
	// HasVerdicts is set if one of its name servers has renewed its Lease in time. VerdictsErr is why that is not known.
	HasVerdicts bool
	VerdictsErr error
	// Ballot is nil unless it has one that can be read.
	Ballot   *object.Ballot
	Policies Stored[*object.Policy]
	Drains   Stored[*object.Drain]
	Latches  Stored[*object.Latch]
	// ownDrains names the Drains that the command line made.
	ownDrains map[string]bool

	Server Server
	// Peers names the clusters that its name server watches.
	Peers []string
	// peersErr is why Peers lacks those that come from Secrets.
	peersErr error
}

// probeKey is a record and one of its addresses.
type probeKey struct {
	record  kube.Key
	address string
}

// Record is a DNSRecord, with what the command line needs beyond the plugin.
type Record struct {
	*object.Record
	// DrainAnnotation is the text of the drain annotation, even if the servers refuse it.
	DrainAnnotation string
	Generation      int64
	DomainOwners    []string
	// ActiveSince is when the operator last changed the Active condition.
	ActiveSince time.Time
	// DeletedAt is set for a Terminating record. HeldBy then has the IDs of the primaries that have yet to let go, sorted.
	DeletedAt  time.Time
	HeldBy     []string
	Finalizers []string
}

// NewCluster returns a cluster that has not been read.
func NewCluster(name, context string, config *rest.Config) (*Cluster, error) {
	config = roles.Explaining(config)
	client, err := kube.NewConfigClient(config)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{Name: name, Context: context, Config: config, API: client, Core: core, falseProbes: map[probeKey]*object.Probe{}}, nil
}

// Find returns the cluster of that name, or nil.
func (f *Fleet) Find(name string) *Cluster {
	for _, c := range f.Clusters {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// Names returns the names of all clusters.
func (f *Fleet) Names() []string {
	names := make([]string, len(f.Clusters))
	for i, c := range f.Clusters {
		names[i] = c.Name
	}
	return names
}

// Reachable returns the clusters that could be read.
func (f *Fleet) Reachable() []*Cluster {
	return slices.DeleteFunc(slices.Clone(f.Clusters), func(c *Cluster) bool { return c.Err != nil })
}

// Complete reports whether every cluster could be read.
func (f *Fleet) Complete() bool { return len(f.Reachable()) == len(f.Clusters) && len(f.LeftOut) == 0 }

// HasEveryCluster reports whether all clusters were read. A single cluster whose
// Corefile or peer Secrets were not read may have peers that we know nothing of.
func (f *Fleet) HasEveryCluster() bool {
	knowsPeers := f.Settings.Note == "" && f.Clusters[0].peersErr == nil
	return f.Complete() && (len(f.Clusters) > 1 || knowsPeers)
}

// Each runs work on all reachable clusters at once, so that silent ones cost one
// timeout in all. A cluster for which it fails is unreachable from then on.
func (f *Fleet) Each(work func(*Cluster) error) {
	var wg sync.WaitGroup
	for _, c := range f.Reachable() {
		wg.Go(func() { c.Err = work(c) })
	}
	wg.Wait()
}

// Load reads the records, probes, policies, drains and latches, and the name servers' settings.
func (f *Fleet) Load(ctx context.Context) {
	f.Each(func(c *Cluster) error {
		err := object.Records.List(ctx, c.API, f.Namespace, c.addRecord)
		lacksKuadrant := kube.HasCode(err, http.StatusNotFound)
		if err == nil {
			err = object.Probes.List(ctx, c.API, f.Namespace, c.addProbe)
		}
		if err != nil && !lacksKuadrant {
			return err
		}
		c.findServer(ctx, f.ServerNamespace)
		c.VerdictsErr = c.readVerdicts(ctx, f.ServerNamespace)
		if c.IsWitness = lacksKuadrant && (c.HasServer() || c.HasVerdicts || c.Ballot != nil); lacksKuadrant && !c.IsWitness {
			return err
		}
		return c.readRules(ctx, f.Namespace, f.ServerNamespace)
	})
	f.Settings = f.readSettings()
	f.Each(func(c *Cluster) error {
		c.Peers, c.peersErr = f.peerNames(ctx, c) // not everyone on call may list Secrets
		return nil
	})
	f.LeftOut = f.leftOut()
}

func (c *Cluster) addProbe(probe *object.Probe, _ []byte) error {
	c.Probes = append(c.Probes, probe)
	if probe.Verdict == object.Failing {
		c.falseProbes[probeKey{probe.OwnerKey(), probe.Request.Address}] = probe
	}
	return nil
}

// recordExtras are the fields of a DNSRecord that object.Record leaves out and the command line needs.
type recordExtras struct {
	Metadata struct {
		Generation        int64
		Annotations       map[string]string
		DeletionTimestamp time.Time
		Finalizers        []string
	}
	Status struct {
		DomainOwners         []string
		Conditions           []metav1.Condition
		RemoteRecordStatuses map[string]struct{ Conditions []metav1.Condition }
	}
}

func (c *Cluster) addRecord(slim *object.Record, data []byte) error {
	var extras recordExtras
	if err := json.Unmarshal(data, &extras); err != nil {
		return err
	}
	record := &Record{
		Record:          slim,
		DrainAnnotation: extras.Metadata.Annotations[object.DrainAnnotation],
		Generation:      extras.Metadata.Generation,
		DomainOwners:    extras.Status.DomainOwners,
		DeletedAt:       extras.Metadata.DeletionTimestamp,
		Finalizers:      extras.Metadata.Finalizers,
	}
	for _, primary := range slim.Primaries {
		if slim.Deleting && !hasLetGo(extras.Status.RemoteRecordStatuses[primary.ClusterID].Conditions) {
			record.HeldBy = append(record.HeldBy, primary.ClusterID)
		}
	}
	for _, condition := range extras.Status.Conditions {
		if condition.Type == "Active" {
			record.ActiveSince = condition.LastTransitionTime.Time
		}
	}
	c.Records = append(c.Records, record)
	return nil
}
