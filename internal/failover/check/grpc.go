package check

import (
	"context"
	"crypto/tls"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// askGRPC asks the standard health service. It is given its connection, so that the library dials nothing and its errors need not be parsed.
func askGRPC(ctx context.Context, conn net.Conn, request *object.ProbeRequest, limits limits) outcome {
	ctx, cancel := context.WithDeadline(ctx, limits.endBy)
	defer cancel()

	transport := insecure.NewCredentials()
	if request.HTTPS {
		transport = credentials.NewTLS(&tls.Config{InsecureSkipVerify: request.Insecure}) //nolint:gosec // nothing secret is sent
	}
	client, err := grpc.NewClient("passthrough:///gateway",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
		grpc.WithTransportCredentials(transport), grpc.WithAuthority(dnsutil.Display(request.Hostname)), grpc.WithUserAgent(UserAgent),
		grpc.WithReadBufferSize(bufferBytes), grpc.WithWriteBufferSize(bufferBytes), grpc.WithMaxHeaderListSize(maxReplyBytes))
	if err != nil {
		return failed(health.TurnedAway, "could not be made", err)
	}
	defer client.Close()

	var server peer.Peer
	reply, err := healthpb.NewHealthClient(client).Check(ctx, &healthpb.HealthCheckRequest{Service: request.Path},
		grpc.Peer(&server), grpc.MaxCallRecvMsgSize(maxReplyBytes))
	switch code := status.Code(err); {
	case reply.GetStatus() == healthpb.HealthCheckResponse_SERVING:
		return outcome{Outcome: health.Passed}
	case err == nil:
		return outcome{Outcome: health.Failed, failure: "returned " + reply.GetStatus().String()}
	case ctx.Err() != nil || code == codes.DeadlineExceeded:
		return noReply(limits.whole)
	case server.Addr == nil:
		// No call was begun: the other side speaks something else, or has failed in TLS.
		return failed(health.Broken, "got no reply", err)
	case code == codes.Unauthenticated || code == codes.PermissionDenied || code == codes.ResourceExhausted:
		// These stand for 401, 403 and 429.
		return outcome{Outcome: health.TurnedAway, failure: "returned " + code.String()}
	default:
		return outcome{Outcome: health.Failed, failure: "returned " + code.String()}
	}
}
