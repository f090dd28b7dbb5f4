package check

import (
	"context"
	"crypto/tls"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	grpchealth "google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

func checkAt(t *testing.T, listener net.Listener, check v1alpha1.HealthCheck) object.ProbeRequest {
	check.Port = listener.Addr().(*net.TCPAddr).Port
	request, exists := (&object.PolicySpec{HealthCheck: &check}).RequestFor("echo.example.com.")
	require.True(t, exists)
	request.Address = "127.0.0.1"
	return request
}

func TestAPolicysCheckHasItsOwnStatusesAndFollowsNoRedirect(t *testing.T) {
	server := serve(t, true)
	for _, tc := range []struct {
		path     string
		statuses []int
		want     health.Outcome
	}{
		{"/status?n=201", nil, health.Passed},
		{"/status?n=204", nil, health.Failed},
		{"/status?n=204", []int{200, 204}, health.Passed},
		{"/status?n=201", []int{200, 204}, health.Failed},
		{"/status?n=401", nil, health.TurnedAway},
		{"/status?n=401", []int{401}, health.Passed},
		{"/to?url=/status?n=200", nil, health.Failed},
		{"/to?url=http://" + closedPort, []int{302}, health.Passed},
	} {
		request := checkAt(t, server.Listener, v1alpha1.HealthCheck{Protocol: v1alpha1.HTTPS, Path: tc.path, Statuses: tc.statuses})
		assert.Equal(t, tc.want, realNetwork.once(t.Context(), request, time.Minute).Outcome, "%+v", tc)
	}
}

// serveGRPC runs the library's own health server, behind a gateway that routes one name and treats some services apart.
func serveGRPC(t *testing.T, options ...grpc.ServerOption) net.Listener {
	gateway := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		switch service := request.(*healthpb.HealthCheckRequest).GetService(); {
		case metadata.ValueFromIncomingContext(ctx, ":authority")[0] != "echo.example.com":
			return nil, status.Error(codes.Unimplemented, "no route")
		case service == "secret":
			return nil, status.Error(codes.Unauthenticated, "no token")
		case service == "gone":
			return nil, status.Error(codes.Unavailable, "no healthy upstream")
		case service == "hangs":
			<-t.Context().Done()
		}
		return next(ctx, request)
	}
	server, services := grpc.NewServer(append(options, grpc.UnaryInterceptor(gateway))...), grpchealth.NewServer()
	services.SetServingStatus("shop.Orders", healthpb.HealthCheckResponse_NOT_SERVING)
	healthpb.RegisterHealthServer(server, services)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go server.Serve(listener) //nolint:errcheck // it ends only by Stop
	t.Cleanup(server.Stop)
	return listener
}

func TestWhatEachGRPCReplyCountsAs(t *testing.T) {
	plain := serveGRPC(t)
	secure := serveGRPC(t, grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: serve(t, true).TLS.Certificates})))
	ask := func(listener net.Listener, check v1alpha1.HealthCheck, limit time.Duration) outcome {
		check.Protocol = v1alpha1.GRPC
		return realNetwork.once(t.Context(), checkAt(t, listener, check), limit)
	}
	for service, want := range map[string]outcome{
		"":            {Outcome: health.Passed},
		"shop.Orders": {Outcome: health.Failed, failure: "returned NOT_SERVING"},
		"shop.Typo":   {Outcome: health.Failed, failure: "returned NotFound"},
		"gone":        {Outcome: health.Failed, failure: "returned Unavailable"},
		"secret":      {Outcome: health.TurnedAway, failure: "returned Unauthenticated"},
	} {
		assert.Equal(t, want, ask(plain, v1alpha1.HealthCheck{Service: service}, time.Minute), service)
		assert.Equal(t, want, ask(secure, v1alpha1.HealthCheck{Service: service, TLS: true}, time.Minute), service)
	}
	assert.Equal(t, "returned Unimplemented", ask(plain, v1alpha1.HealthCheck{Hostname: "other.example.com."}, time.Minute).failure)
	assert.Equal(t, health.Broken, ask(secure, v1alpha1.HealthCheck{}, time.Minute).Outcome)
	assert.Equal(t, health.Broken, ask(plain, v1alpha1.HealthCheck{TLS: true}, time.Minute).Outcome)
	assert.True(t, ask(plain, v1alpha1.HealthCheck{Service: "hangs"}, 500*time.Millisecond).timedOut)
}

// The dial is a stand-in that applies the guard, so nothing is sent.
func TestEveryProtocolDialsOnlyTheAddress(t *testing.T) {
	for _, protocol := range []v1alpha1.Protocol{v1alpha1.TCP, v1alpha1.HTTP, v1alpha1.HTTPS, v1alpha1.GRPC} {
		dialled := make(chan string, 10)
		guarded := network{dial: func(_ context.Context, address string) (net.Conn, error) {
			dialled <- address
			return nil, guardSocket(address)
		}}
		spec := object.PolicySpec{HealthCheck: &v1alpha1.HealthCheck{Protocol: protocol, Port: 8080, Hostname: "other.example.com."}}
		request, _ := spec.RequestFor("echo.example.com.")
		request.Address = "224.0.0.1"
		assert.Equal(t, health.NoConnection, guarded.once(t.Context(), request, time.Minute).Outcome, protocol)
		assert.Equal(t, "224.0.0.1:8080", <-dialled, protocol)
		assert.Empty(t, dialled, protocol)
	}
}
