package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/test/lab"
)

// fleet is hosts in one namespace of some clusters.
//
// Its objects are copies of ones that the real operator wrote, with their status
// and managed fields. They go straight into etcd: through the API, filling a
// cluster would take many minutes, and it could not fail all at once.
type fleet struct {
	lab       *lab.Lab
	namespace string
	hosts     int
	clusters  []*lab.Cluster
	// live lets every cluster run a server.
	live bool
	// https makes the health checks use TLS.
	https bool
	// objects and bytes are what a server has to read.
	objects, bytes int
	// probe is the template of the first cluster's probe.
	probe string
}

func newFleet(l *lab.Lab, namespace string, hosts, clusters int) *fleet {
	return &fleet{lab: l, namespace: namespace, hosts: hosts, clusters: l.Clusters[:clusters]}
}

func (f *fleet) String() string {
	return fmt.Sprintf("%d hosts in %d clusters", f.hosts, len(f.clusters))
}

func label(i int) string    { return fmt.Sprintf("h%05d", i) }
func hostName(i int) string { return label(i) + "." + lab.Zone }

func template(file string) (string, error) {
	data, err := os.ReadFile(filepath.Join(lab.Root(), "test/testdata", file))
	return regexp.MustCompile(`"resourceVersion":"\d+",`).ReplaceAllString(string(data), ""), err
}

// etcdEntry is a key and a value for etcd. With no value it is deleted.
type etcdEntry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

// stamp makes a template into host i's object in a cluster.
func (f *fleet) stamp(text, plural string, c *lab.Cluster, i int) etcdEntry {
	text = strings.NewReplacer("echo", label(i), `"authoritative-record-`, `"authoritative-record-`+label(i),
		`"uid":"`, `"uid":"`+c.Name+label(i)).Replace(text)
	at := strings.Index(text, `,"namespace":"api-gateway"`)
	name := text[strings.LastIndex(text[:at-1], `"`)+1 : at-1]
	text = strings.Replace(text, `"namespace":"api-gateway"`, `"namespace":"`+f.namespace+`"`, 1)
	return etcdEntry{[]byte("/" + c.Name + "/kuadrant.io/" + plural + "/" + f.namespace + "/" + name), []byte(text)}
}

func (f *fleet) probeOf(c *lab.Cluster, i int, healthy bool) etcdEntry {
	text := strings.ReplaceAll(f.probe, f.clusters[0].Gateway, c.Gateway)
	if !healthy {
		text = strings.NewReplacer(`"healthy":true`, `"healthy":false,"consecutiveFailures":2,"reason":"Status code: 503"`, `"status":200`, `"status":503`).Replace(text)
	}
	return f.stamp(text, "dnshealthcheckprobes", c, i)
}

// templates returns the source record of each cluster, and the authoritative
// record. Clusters after the second are copies of it.
func (f *fleet) templates() (sources []string, authoritative string, err error) {
	var first, second string
	for file, into := range map[string]*string{
		"source-demo-01.json": &first, "source-demo-02.json": &second, "authoritative.json": &authoritative, "probe.json": &f.probe,
	} {
		*into, err = template(file)
		if err != nil {
			return nil, "", err
		}
		*into = f.withLiveProbe(*into)
	}
	var parsed struct {
		Spec   struct{ Endpoints []json.RawMessage }
		Status struct{ OwnerID string }
	}
	if err := json.Unmarshal([]byte(second), &parsed); err != nil {
		return nil, "", err
	}
	owner := parsed.Status.OwnerID
	if err := json.Unmarshal([]byte(authoritative), &parsed); err != nil {
		return nil, "", err
	}
	// What only the second cluster owns is what each further one adds.
	var share []string
	var registryPrefix string
	for _, endpoint := range parsed.Spec.Endpoints {
		if text := string(endpoint); strings.Contains(text, `owner=`+owner) || strings.Contains(text, `"owner":"`+owner+`"`) {
			share = append(share, text)
			registryPrefix = cmp.Or(regexp.MustCompile(`kuadrant-\w{8}-`).FindString(text), registryPrefix)
		}
	}

	sources = []string{first, second}
	for _, c := range f.clusters[2:] {
		copyFor := strings.NewReplacer("demo-01,demo-02", "demo-01,demo-02", "demo-02", c.Name, f.clusters[1].Gateway, c.Gateway,
			owner, "o"+c.Name, registryPrefix, "kuadrant-p"+c.Name+"-")
		sources = append(sources, copyFor.Replace(second))
		authoritative = strings.ReplaceAll(authoritative, `"endpoints":[`, `"endpoints":[`+copyFor.Replace(strings.Join(share, ","))+",")
	}
	groups := strings.ReplaceAll(strings.TrimPrefix(lab.GroupsText(f.clusters...), "version=1;groups="), "&&", ",")
	for i := range sources {
		sources[i], err = f.withEveryPrimary(strings.ReplaceAll(sources[i], "demo-01,demo-02", groups))
		if err != nil {
			return nil, "", err
		}
	}
	return sources, authoritative, nil
}

// withLiveProbe makes a health check that of the reference DNSPolicy, and points it at the lab's applications.
func (f *fleet) withLiveProbe(text string) string {
	text = regexp.MustCompile(`"port":\d+`).ReplaceAllString(text, fmt.Sprintf(`"port":%d`, f.lab.AppPort))
	if f.https {
		text = strings.ReplaceAll(text, `"protocol":"HTTP"`, `"protocol":"HTTPS"`)
	}
	settings := fmt.Sprintf(`"failureThreshold":%d,${1}"interval":%q`, referenceThreshold, referenceInterval)
	return regexp.MustCompile(`"failureThreshold":\d+,([^{}]*)"interval":"\w+"`).ReplaceAllString(text, settings)
}

// withEveryPrimary copies the status that the one other primary wrote into a source record, for each further one.
func (f *fleet) withEveryPrimary(source string) (string, error) {
	var parsed struct {
		Status struct{ RemoteRecordStatuses map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(source), &parsed); err != nil {
		return "", err
	}
	const field = `"remoteRecordStatuses":{`
	for id, status := range parsed.Status.RemoteRecordStatuses {
		for _, c := range f.clusters[2:] {
			source = strings.Replace(source, field, fmt.Sprintf(`%s"%s-%s":%s,`, field, id, c.Name, status), 1)
		}
	}
	return source, nil
}

// host returns all of a host's objects. A cluster needs the authoritative record only
// if it runs a server, because servers do not read their peers'.
func (f *fleet) host(i int, sources []string, authoritative string) []etcdEntry {
	var objects []etcdEntry
	for n, c := range f.clusters {
		if n == 0 || f.live {
			objects = append(objects, f.stamp(authoritative, "dnsrecords", c, i))
		}
		objects = append(objects, f.stamp(sources[n], "dnsrecords", c, i), f.probeOf(c, i, true))
	}
	return objects
}

// seedWithPolicies is seed for the fleets that servers with all their features are measured with.
func seedWithPolicies(ctx context.Context, fleets ...*fleet) error {
	if err := seed(ctx, fleets...); err != nil {
		return err
	}
	for _, f := range fleets {
		if err := f.addPolicy(); err != nil {
			return err
		}
	}
	return nil
}

func seed(ctx context.Context, fleets ...*fleet) error {
	for _, f := range fleets {
		progress("Writing %d hosts into %d clusters", f.hosts, len(f.clusters))
		sources, authoritative, err := f.templates()
		if err != nil {
			return err
		}
		for _, c := range f.clusters {
			if _, err := c.Kubectl(ctx, "", "create", "namespace", f.namespace); err != nil {
				return err
			}
		}
		var objects []etcdEntry
		for i := range f.hosts {
			objects = append(objects, f.host(i, sources, authoritative)...)
		}
		for _, o := range objects {
			f.objects, f.bytes = f.objects+1, f.bytes+len(o.Value)
		}
		if err := f.store(ctx, objects); err != nil {
			return err
		}
		// Version 0 reads the API server's cache, which is what has to catch up.
		last := label(f.hosts - 1)
		for _, c := range f.clusters {
			for _, path := range []string{f.path("dnsrecords") + "/" + last, f.path("dnshealthcheckprobes") + "/" + last + "-" + c.Gateway} {
				if err := f.lab.Poll(ctx, 200*time.Millisecond, 10*time.Minute, func() error {
					return c.Call(http.MethodGet, path+"?resourceVersion=0", nil, nil)
				}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// addPolicy puts all the hosts under a FailoverPolicy in every cluster. Its one tier has all the groups, so it changes no answer.
func (f *fleet) addPolicy() error {
	var groups v1alpha1.Tier
	for _, c := range f.clusters {
		groups = append(groups, c.Name)
	}
	policy := v1alpha1.FailoverPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "FailoverPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: "all"},
		Spec:       v1alpha1.FailoverPolicySpec{Hosts: []string{"*." + lab.Zone}, Priority: []v1alpha1.Tier{groups}},
	}
	for _, c := range f.clusters {
		if err := c.Call(http.MethodPost, object.Policies.Path(kube.Key{Namespace: f.namespace}), policy, nil); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) path(plural string) string {
	return "/apis/kuadrant.io/v1alpha1/namespaces/" + f.namespace + "/" + plural
}

// store writes objects, each as its own revision as an API server would, so that
// a watch can resume between any two.
func (f *fleet) store(ctx context.Context, objects []etcdEntry) error {
	const writers = 16
	errs := make([]error, writers)
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := w; i < len(objects)-1 && errs[w] == nil; i += writers {
				errs[w] = f.write(ctx, objects[i])
			}
		})
	}
	wg.Wait()
	// The last one goes alone, so that it is last in every watch too.
	return cmp.Or(append(errs, f.write(ctx, objects[len(objects)-1]))...)
}

var etcdClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

func (f *fleet) write(ctx context.Context, o etcdEntry) error {
	verb := "put"
	if o.Value == nil {
		verb = "deleterange"
	}
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+f.lab.Etcd+"/v3/kv/"+verb, bytes.NewReader(body))
	if err != nil {
		return err
	}
	reply, err := etcdClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd: %s: %s", reply.Status, body)
	}
	return err
}
