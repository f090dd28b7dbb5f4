package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

const serverLabels = `{"app.kubernetes.io/name":"coredns","app.kubernetes.io/instance":"kuadrant"}`

// AddServerPod gives the cluster a ready pod with the shipped labels. A stand-in for
// its kubelet takes the API server's port-forwards, and passes them to the name server's status page.
func (c *Cluster) AddServerPod(ctx context.Context) error {
	c.hasServerPod = true
	kubelet := httptest.NewTLSServer(http.HandlerFunc(c.Server.servePortForward))
	c.lab.onClose(kubelet.Close)
	_, port, _ := net.SplitHostPort(kubelet.Listener.Addr().String())

	const manifests = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"node"}}
		{"apiVersion":"v1","kind":"Pod","metadata":{"name":"ns","namespace":%q,"labels":%s},
		"spec":{"nodeName":"node","serviceAccountName":"kuadrant-coredns","containers":[{"name":"ns","image":"ns"}]}}`
	if _, err := c.Kubectl(ctx, fmt.Sprintf(manifests, ServerNamespace, serverLabels), "apply", "--server-side", "-f", "-"); err != nil {
		return err
	}
	const nodeStatus = `{"status":{"addresses":[{"type":"InternalIP","address":"127.0.0.1"}],
		"daemonEndpoints":{"kubeletEndpoint":{"Port":%s}}}}`
	if err := c.Patch("/api/v1/nodes/node/status", nodeStatus, port); err != nil {
		return err
	}
	const namespace = "/api/v1/namespaces/" + ServerNamespace
	return c.Patch(namespace+"/pods/ns/status", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
}

// servePortForward serves one connection: a stream for errors, and then one for data.
func (s *Server) servePortForward(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardV1Name}); err != nil {
		return
	}
	streams := make(chan httpstream.Stream, 2)
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			streams <- stream
		}()
		return nil
	})
	if tunnel == nil {
		return
	}
	defer tunnel.Close()

	byType := map[string]httpstream.Stream{}
	for len(byType) < 2 {
		select {
		case stream := <-streams:
			byType[stream.Headers().Get(corev1.StreamType)] = stream
		case <-tunnel.CloseChan():
			return
		}
	}
	failures, data := byType[corev1.StreamTypeError], byType[corev1.StreamTypeData]
	if err := s.forwardToStatus(data); err != nil {
		fmt.Fprint(failures, err)
	}
	failures.Close()
	data.Close()
	<-tunnel.CloseChan()
}

func (s *Server) forwardToStatus(data httpstream.Stream) error {
	_, port, _ := net.SplitHostPort(s.StatusAddress)
	if asked := data.Headers().Get(corev1.PortHeader); asked != port {
		return fmt.Errorf("the pod has no port %s", asked)
	}
	conn, err := net.Dial("tcp", s.StatusAddress)
	if err != nil {
		return err
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, data) // it ends when the client closes
	}()
	_, _ = io.Copy(data, conn) // it ends when either side closes
	return nil
}
