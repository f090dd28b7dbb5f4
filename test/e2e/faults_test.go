package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

func TestLostAPIs(t *testing.T) {
	t.Parallel()
	e := labtest.Start(t, lab.Options{Links: true})
	e.Must(e.Publish(labtest.Host("*.apps")))
	e.Healthy(labtest.Host("echo"))
	e.Healthy(labtest.Host("*.apps"))

	e.Run("a peer stays, and still fails over, however its API is lost", testLostPeerAPI)
	e.Run("a replica that starts while a peer's API is down agrees with the older one", testYoungReplica)
	e.Run("a replica starts from stored state while its own API is down", testStoredState)
	e.Run("a torn state file and a full disk are warnings", testUnusableState)
	e.Run("a whole cluster dies, and a restart does not revive it", testDeadCluster)
}

// peerRoute is a replica in the first cluster that reads the second through a link, a proxy and an account of its own.
type peerRoute struct {
	*env
	server *lab.Server
	link   *lab.Link
	proxy  *lab.Proxy
}

func startPeerRoute(e *env, name string) peerRoute {
	proxy, err := e.Two.NewProxy(lab.HTTP2)
	e.Must(err)
	link, err := e.NewLink(proxy.Address)
	e.Must(err)
	stanza := fmt.Sprintf("grace 2s\npeers %s=%s.kubeconfig", e.Two.Name, name)
	r := peerRoute{e, e.One.NewServer(name, lab.Corefile{NoPeers: true, ActiveGroups: stanza}), link, proxy}
	r.kubectl("create", "serviceaccount", name, "--namespace", lab.ServerNamespace)
	r.grant()
	r.setToken(lab.LongLived)
	e.Must(r.server.Start(e.T.Context()))
	e.T.Cleanup(r.server.Kill)
	return r
}

func (r peerRoute) kubectl(args ...string) {
	_, err := r.Two.Kubectl(r.T.Context(), "", args...)
	r.Must(err)
}

func (r peerRoute) grant() {
	name := r.server.Name
	r.kubectl("create", "clusterrolebinding", name, "--clusterrole=activegroups-peer", "--serviceaccount="+lab.ServerNamespace+":"+name)
}

func (r peerRoute) revoke() { r.kubectl("delete", "clusterrolebinding", r.server.Name) }

func (r peerRoute) setKubeconfig(text string) {
	_, err := r.WriteFile(r.server.Name+".kubeconfig", text)
	r.Must(err)
}

func (r peerRoute) setToken(lifetime time.Duration) {
	token, err := r.Two.Token(lab.Account{Namespace: lab.ServerNamespace, Name: r.server.Name}, lifetime)
	r.Must(err)
	r.setKubeconfig(r.Two.KubeconfigFor(r.link.Address, token))
}

func (r peerRoute) breakWatches(fault http.Handler) {
	r.proxy.Answer(lab.Watches, fault)
	r.proxy.BreakRunning(lab.Watches)
}

func (r peerRoute) mendWatches() {
	r.proxy.Restore()
	r.proxy.BreakRunning(lab.Watches)
}

func (r peerRoute) reopen() { r.link.Set(lab.Open) }
func (r peerRoute) renew()  { r.setToken(lab.LongLived) }

var apiFaults = []struct {
	name, logged  string
	cause, repair func(peerRoute)
}{
	{"refused", "is out of sight", func(r peerRoute) { r.link.Set(lab.Refusing) }, peerRoute.reopen},
	{"silent", "does not answer", func(r peerRoute) { r.link.Set(lab.Silent) }, peerRoute.reopen},
	{"stalled", "does not answer", func(r peerRoute) { r.breakWatches(lab.Stalling()) }, peerRoute.mendWatches},
	{"throttled", "429", func(r peerRoute) { r.breakWatches(lab.Failing(http.StatusTooManyRequests)) }, peerRoute.mendWatches},
	// The API allows a minute of skew, so this token is good for a few seconds.
	{"expired", "401 Unauthorized", func(r peerRoute) { r.setToken(-57 * time.Second) }, peerRoute.renew},
	{"revoked", "403 Forbidden", peerRoute.revoke, peerRoute.grant},
	{"garbled", "not a kubeconfig", func(r peerRoute) { r.setKubeconfig("token: [") }, peerRoute.renew},
}

// testLostPeerAPI gives each fault to another replica, so that the waits for them overlap.
func testLostPeerAPI(e *env) {
	echo := labtest.Host("echo")
	var routes []peerRoute
	var replicas []*lab.Server
	for _, fault := range apiFaults {
		r := startPeerRoute(e, "ns1-"+fault.name)
		e.UntilSight(r.server, e.Two, true)
		routes, replicas = append(routes, r), append(replicas, r.server)
	}
	untilAllServe := func(clusters ...*lab.Cluster) {
		e.T.Helper()
		for _, s := range replicas {
			untilServes(e, s, echo.Name, clusters...)
		}
	}
	untilAllServe(e.Both...)

	steady := e.Traffic(replicas, echo.Name)
	for i, fault := range apiFaults {
		fault.cause(routes[i])
	}
	for i, fault := range apiFaults {
		e.UntilSight(replicas[i], e.Two, false)
		e.UntilLogged(replicas[i], fault.logged)
	}
	untilCheckedDirectly(e, replicas[0], e.Two)
	steady.StopUnmoved(e.Both...)

	e.Traffic(replicas, echo.Name)
	e.Two.App.Fail(echo.Name)
	untilAllServe(e.One)
	e.Two.App.Recover(echo.Name)
	untilAllServe(e.Both...)

	for i, fault := range apiFaults {
		fault.repair(routes[i])
	}
	for _, s := range replicas {
		e.UntilSight(s, e.Two, true)
		assertNoSecret(e, s)
	}
	untilAllServe(e.Both...)
	e.UntilSettled(echo.Name, e.Both...)
}

// testYoungReplica needs the real operator, whose authoritative record is where a new pod finds a lost peer's addresses.
func testYoungReplica(e *env) {
	ns1, echo, wildcard := e.One.Server, labtest.Host("echo"), labtest.Host("*.apps")
	toPeer := e.One.Links[e.Two.Name]
	e.Until(func() error { return e.One.Published(wildcard.Name, lab.Gateways(e.Both...)...) })
	toPeer.Set(lab.Refusing)
	young := e.One.NewServer("ns1-young", lab.Corefile{})
	e.Must(young.Start(e.T.Context()))
	e.T.Cleanup(young.Kill)
	replicas := []*lab.Server{ns1, young}
	steady := e.Traffic(replicas, echo.Name)
	untilCheckedDirectly(e, young, e.Two)
	steady.StopUnmoved(e.Both...)
	e.Must(young.Serves(wildcard.Name, e.Both...))

	e.Traffic(replicas, echo.Name)
	e.Two.App.Fail(echo.Name)
	for _, s := range replicas {
		untilServes(e, s, echo.Name, e.One)
	}
	e.Two.App.Recover(echo.Name)
	for _, s := range replicas {
		untilServes(e, s, echo.Name, e.Both...)
	}
	toPeer.Set(lab.Open)
	e.UntilSight(ns1, e.Two, true)
	e.UntilSettled(echo.Name, e.Both...)
}

func testDeadCluster(e *env) {
	ns1, echo := e.One.Server, labtest.Host("echo")
	e.UntilSettled(echo.Name, e.Both...)
	traffic := e.Traffic(only(ns1), echo.Name)
	// Without its own operator the survivor's authoritative record keeps the dead gateway.
	for _, p := range []*lab.Process{e.One.Operator, e.Two.Operator, e.Two.Server.Process, e.Two.API} {
		p.Kill()
	}
	e.Two.App.Stop()
	timed(e, "dead cluster to dropped", func() { untilServes(e, ns1, echo.Name, e.One) })
	traffic.Stop()

	traffic = e.Traffic(only(ns1), echo.Name)
	traffic.Restart(ns1)
	traffic.StopUnmoved(e.One)
}

// untilCheckedDirectly waits until a server has lost sight of a cluster, and has
// since made enough direct checks for a verdict.
func untilCheckedDirectly(e *env, s *lab.Server, c *lab.Cluster) {
	e.T.Helper()
	e.UntilSight(s, c, false)
	untilMetricGrows(e, s, "coredns_activegroups_direct_checks_total", 4)
}
