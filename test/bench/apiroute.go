package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"example.com/coredns-activegroups/test/lab"
)

// apiLab is two clusters whose API servers are read by many readers at once. Each
// reader has routes of its own, so its requests are counted apart and its faults reach no other.
type apiLab struct {
	*lab.Lab
	fleet *fleet
	// own is the name servers' cluster, and other is their peer.
	own, other *lab.Cluster
	readers    atomic.Int32
	// starting is held while a reader starts. Many starts at once would starve the readers that are being measured.
	starting sync.Mutex
	// hostsTaken counts the hosts that trials have taken to change.
	hostsTaken atomic.Int32
}

func startAPILab(ctx context.Context) (*apiLab, error) {
	l, err := lab.Start(ctx, lab.Options{NoOperators: true, NoServers: true})
	if err != nil {
		return nil, err
	}
	a := &apiLab{Lab: l, fleet: newFleet(l, namespaceName(0), 10, 2), own: l.Clusters[0], other: l.Clusters[1]}
	a.fleet.live = true
	if err := seed(ctx, a.fleet); err != nil {
		l.Close()
		return nil, err
	}
	return a, nil
}

func namespaceName(i int) string { return fmt.Sprintf("team-%02d", i) }

// namespaceNames returns count namespaces. The first has the lab's hosts.
func namespaceNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = namespaceName(i)
	}
	return names
}

// route is one reader's way to an API server: through a link, and then a proxy.
type route struct {
	cluster    *lab.Cluster
	link       *lab.Link
	proxy      *lab.Proxy
	account    lab.Account
	kubeconfig string
}

func (a *apiLab) newRoute(c *lab.Cluster, account lab.Account, protocol lab.Protocol) (*route, error) {
	proxy, err := c.NewProxy(protocol)
	if err != nil {
		return nil, err
	}
	link, err := a.NewLink(proxy.Address)
	if err != nil {
		return nil, err
	}
	token, err := c.Token(account, lab.LongLived)
	if err != nil {
		return nil, err
	}
	return &route{cluster: c, link: link, proxy: proxy, account: account, kubeconfig: c.KubeconfigFor(link.Address, token)}, nil
}

const (
	rbacPath        = "/apis/rbac.authorization.k8s.io/v1"
	clusterBindings = rbacPath + "/clusterrolebindings"
)

// newPeerRoute leads to the other cluster, with a new account that has the shipped roles of a peer.
func (a *apiLab) newPeerRoute(name string, protocol lab.Protocol) (*route, error) {
	account := lab.Account{Namespace: lab.ServerNamespace, Name: name}
	body := json.RawMessage(fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	if err := a.other.Call(http.MethodPost, "/api/v1/namespaces/"+account.Namespace+"/serviceaccounts", body, nil); err != nil {
		return nil, err
	}
	r, err := a.newRoute(a.other, account, protocol)
	if err != nil {
		return nil, err
	}
	bindings := rbacPath + "/namespaces/" + account.Namespace + "/rolebindings"
	for _, role := range []string{"activegroups-read-verdicts", "activegroups-read-latches"} {
		if err := r.bind(bindings, name+"-"+role, "Role", role); err != nil {
			return nil, err
		}
	}
	return r, r.grant()
}

func (r *route) bind(collection, name, kind, role string) error {
	const binding = `{"metadata":{"name":%q},"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":%q,"name":%q},
		"subjects":[{"kind":"ServiceAccount","namespace":%q,"name":%q}]}`
	body := json.RawMessage(fmt.Sprintf(binding, name, kind, role, r.account.Namespace, r.account.Name))
	return r.cluster.Call(http.MethodPost, collection, body, nil)
}

// grant lets the route's account read records, probes, policies and drains.
func (r *route) grant() error {
	return r.bind(clusterBindings, r.account.Name, "ClusterRole", "activegroups-peer")
}

func (r *route) revoke() error {
	return r.cluster.Call(http.MethodDelete, clusterBindings+"/"+r.account.Name, nil, nil)
}

// sideBySide runs all the trials at once, and waits for them.
func sideBySide(trials []func() error) error {
	errs := make([]error, len(trials))
	var wg sync.WaitGroup
	for i, run := range trials {
		wg.Go(func() { errs[i] = run() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// setDrain drains the other cluster of a host by an annotation in that cluster, or ends the drain.
func (a *apiLab) setDrain(host int, drained bool) error {
	value := ""
	if drained {
		value = fmt.Sprintf("%q", a.other.Name)
	}
	record := a.fleet.path("dnsrecords") + "/" + label(host)
	return a.other.Patch(record, `{"metadata":{"annotations":{%q:%s}}}`, drainAnnotation, cmp.Or(value, "null"))
}

const drainAnnotation = "activegroups/drain"
