// Package fleettest has a fake API server, for unit tests of the command line.
package fleettest

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
	"example.com/coredns-activegroups/internal/kubectl/fleet"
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

// ServeSite serves a source for Host with one address, and that address's probe.
func (a *API) ServeSite(group, address string, healthy bool) {
	const list = `{"metadata":{"resourceVersion":"1"},"items":[%s]}`
	record := fmt.Sprintf(`{
"metadata":{"namespace":"apps","name":"shop"},
"spec":{"rootHost":%[1]q,"healthCheck":{"interval":"4s","failureThreshold":1},
"endpoints":[{"dnsName":%[1]q,"recordType":"A","recordTTL":60,"targets":[%[2]q]}]},
"status":{"group":%[3]q,"ownerID":"owner-%[3]s"}}`, Host, address, group)
	probe := fmt.Sprintf(`{
"metadata":{"namespace":"apps","name":"probe","labels":{%q:"shop"},
"ownerReferences":[{"kind":"DNSRecord","name":"shop"}]},
"spec":{"address":%q,"hostname":%q,"interval":"4s","failureThreshold":1},"status":{"healthy":%t}}`, api.ProbeOwnerLabel, address, Host, healthy)
	a.Reply(api.Records.Path(kube.Key{}), fmt.Sprintf(list, record))
	a.Reply(api.Leases.Path(kube.Key{Namespace: fleet.ServerName}), fmt.Sprintf(list, ""))
	a.Reply(api.Probes.Path(kube.Key{}), fmt.Sprintf(list, probe))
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
