// Package fleettest has a fake API server, for unit tests of the command line.
package fleettest

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

// Host is the one host that ServeSite serves.
const Host = "shop.example.com"

// API is an API server on loopback. Paths without a handler are not found.
type API struct {
	*httptest.Server
	*http.ServeMux
}

// NewAPI starts a server that stops with the test.
func NewAPI(t *testing.T) *API {
	mux := http.NewServeMux()
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	return &API{Server: server, ServeMux: mux}
}

// Reply answers the requests that match a ServeMux pattern with JSON.
func (a *API) Reply(pattern, body string) {
	a.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	})
}

// ServeList answers for a collection, in one namespace or in all of them, with some objects' JSON.
func (a *API) ServeList(kind kube.Collection, namespace string, objects ...string) {
	const list = `{"metadata":{"resourceVersion":"1"},"items":[%s]}`
	a.Reply("GET "+kind.Path(kube.Key{Namespace: namespace}), fmt.Sprintf(list, strings.Join(objects, ",")))
}

// ServeSite serves a source for Host with one address, and that address's probe.
func (a *API) ServeSite(group, address string, healthy bool) {
	a.ServeSites(group, address, healthy, Host)
}

// ServeSites is ServeSite for other hosts. Each source is named after its host's first label.
func (a *API) ServeSites(group, address string, healthy bool, hosts ...string) {
	var records, probes []string
	for _, host := range hosts {
		name, _, _ := strings.Cut(strings.Replace(host, "*", "wildcard", 1), ".")
		records = append(records, fmt.Sprintf(`{
"metadata":{"namespace":"apps","name":%[4]q},
"spec":{"rootHost":%[1]q,"healthCheck":{"interval":"4s","failureThreshold":1},
"endpoints":[{"dnsName":%[1]q,"recordType":"A","recordTTL":60,"targets":[%[2]q]}]},
"status":{"group":%[3]q,"ownerID":"owner-%[3]s"}}`, host, address, group, name))
		if strings.HasPrefix(host, "*") {
			continue
		}
		probes = append(probes, fmt.Sprintf(`{
"metadata":{"namespace":"apps","name":%[1]q,"labels":{%[2]q:%[1]q},
"ownerReferences":[{"kind":"DNSRecord","name":%[1]q}]},
"spec":{"address":%[3]q,"hostname":%[4]q,"interval":"4s","failureThreshold":1},
"status":{"healthy":%[5]t}}`, name, object.ProbeOwnerLabel, address, host, healthy))
	}
	a.ServeList(object.Records.Collection, "", records...)
	a.ServeList(object.Leases.Collection, fleet.ServerName)
	a.ServeList(object.Probes.Collection, "", probes...)
}

// ManualPolicy is a FailoverPolicy under which all hosts go together, and east comes before west.
const ManualPolicy = `{"metadata":{"namespace":"apps","name":"db"},
"spec":{"hosts":["*.example.com"],"together":true,"failback":"Manual","priority":[["east"],["west"]]}}`

// LatchInWest returns a FailoverLatch that keeps east out of a host.
func LatchInWest(host string, counter int) string {
	return fmt.Sprintf(`{"metadata":{"namespace":%q,"name":%q,"resourceVersion":"7"},"spec":{"version":1,
"scope":%[2]q,"counter":%[3]d,"serving":["west"],"tier":1,"out":["east"],"policy":"apps/db"}}`, fleet.ServerName, host, counter)
}

// CA returns the server's certificate as PEM.
func (a *API) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate().Raw})
}

// Cluster returns a cluster, not yet read, that has this API server.
func (a *API) Cluster(t *testing.T, name string) *fleet.Cluster {
	config := &rest.Config{Host: a.URL, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA()}, QPS: -1}
	config.ContentType = "application/json"
	cluster, err := fleet.NewCluster(name, name, config)
	require.NoError(t, err)
	return cluster
}

// ClusterWithSite returns a cluster, not yet read, whose group has its name and serves Host.
func ClusterWithSite(t *testing.T, name, address string, healthy bool) *fleet.Cluster {
	server := NewAPI(t)
	server.ServeSite(name, address, healthy)
	return server.Cluster(t, name)
}

// Load returns the fleet of some clusters, read.
func Load(t *testing.T, clusters ...*fleet.Cluster) *fleet.Fleet {
	f := &fleet.Fleet{Clusters: clusters, ServerNamespace: fleet.ServerName}
	f.Load(t.Context())
	return f
}
