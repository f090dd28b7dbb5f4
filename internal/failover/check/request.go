package check

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/coredns-activegroups/internal/deadline"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/object"
)

// UserAgent tells direct checks from other requests in a gateway's log.
const UserAgent = "coredns-activegroups"

// maxAddresses is how many of a gateway name's addresses are tried.
const maxAddresses = 16

// outcome is how one attempt ended.
type outcome struct {
	health.Outcome
	// failure completes the sentence "direct check of 192.0.2.1 ...".
	failure string
	// timedOut is set if we stopped waiting, which may be this process's own fault.
	timedOut bool
	refused  bool
}

func (o outcome) passed() bool { return o.Outcome == health.Passed }

func noReply(limit time.Duration) outcome {
	return outcome{Outcome: health.Failed, failure: fmt.Sprintf("got no reply in %s", limit), timedOut: true}
}

// limits is how long one attempt may take.
type limits struct {
	connect, whole   time.Duration
	connectBy, endBy time.Time
}

// limitsFromNow takes the time in which connections have to be made, and for the whole attempt.
func limitsFromNow(connect, whole time.Duration) limits {
	now := time.Now()
	return limits{connect: connect, whole: whole, connectBy: now.Add(connect), endBy: now.Add(whole)}
}

// forNextConnection returns the limits for one that is made after a reply.
func (l limits) forNextConnection() limits {
	l.connectBy = deadline.Earliest(time.Now().Add(l.connect), l.endBy)
	return l
}

// network is how attempts reach gateways. Tests replace it.
type network struct {
	lookUp func(ctx context.Context, name string) ([]netip.Addr, error)
	dial   func(ctx context.Context, address string) (net.Conn, error)
}

var realNetwork = network{
	lookUp: func(ctx context.Context, name string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	},
	dial: func(ctx context.Context, address string) (net.Conn, error) {
		prepare := func(_, address string, socket syscall.RawConn) error {
			useEveryPort(socket)
			return guardSocket(address)
		}
		dialer := net.Dialer{Timeout: policy.OperatorConnectLimit, KeepAlive: -1, Control: prepare}
		return dialer.DialContext(ctx, "tcp", address)
	},
}

// Once makes a request a single time, as a direct check does, and waits no longer than limit.
func Once(ctx context.Context, request object.ProbeRequest, limit time.Duration) health.Attempt {
	started := time.Now()
	ended := realNetwork.attempt(ctx, &request, limitsFromNow(limit, limit))
	return health.Attempt{Request: request, Started: started, Outcome: ended.Outcome, Refused: ended.refused, Failure: ended.failure}
}

// attempt makes a request once.
func (n network) attempt(ctx context.Context, request *object.ProbeRequest, limits limits) outcome {
	return n.begin(ctx, request, limits)()
}

// begin takes an attempt up to where it waits for the reply, and returns the function that ends it.
func (n network) begin(ctx context.Context, request *object.ProbeRequest, limits limits) (end func() outcome) {
	ip, err := netip.ParseAddr(request.Address)
	switch {
	case err != nil:
		return func() outcome { return n.attemptByName(ctx, request, limits) }
	case request.GRPC || request.ConnectOnly:
		return func() outcome { return n.attemptAt(ctx, request, ip, limits) }
	}
	return n.get(ctx, request, ip, limits)
}

// attemptByName passes if any one of the gateway's addresses does, as the operator's probe would.
func (n network) attemptByName(ctx context.Context, request *object.ProbeRequest, limits limits) outcome {
	// The attempts end by themselves, and can tell better why.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lookUpCtx, cancelLookUp := context.WithDeadline(ctx, limits.connectBy)
	defer cancelLookUp()
	ips, err := n.lookUp(lookUpCtx, request.Address)
	if err != nil {
		return failed(health.NoConnection, "could not be looked up", err)
	}
	if len(ips) == 0 {
		return outcome{Outcome: health.NoConnection, failure: "has no address"}
	}
	ips = ips[:min(len(ips), maxAddresses)]
	// All are tried at once, so that a dead address does not use up the time of a live one.
	outcomes := make(chan outcome, len(ips))
	for _, ip := range ips {
		go func() { outcomes <- n.attemptAt(ctx, request, ip.Unmap(), limits) }()
	}
	var strongest outcome
	for range ips {
		next := <-outcomes
		if next.passed() {
			return next
		}
		if next.Outcome >= strongest.Outcome {
			strongest = next
		}
	}
	return strongest
}

func (n network) attemptAt(ctx context.Context, request *object.ProbeRequest, ip netip.Addr, limits limits) outcome {
	if !request.GRPC && !request.ConnectOnly {
		return n.get(ctx, request, ip, limits)()
	}
	conn, err := n.connect(ctx, net.JoinHostPort(ip.String(), strconv.Itoa(request.Port)), limits)
	if err != nil {
		return failed(health.NoConnection, "could not connect", err)
	}
	defer conn.Close()
	if request.GRPC {
		return askGRPC(ctx, conn, request, limits)
	}
	return outcome{Outcome: health.Passed}
}

func (n network) connect(ctx context.Context, address string, limits limits) (net.Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, limits.connectBy)
	defer cancel()
	return n.dial(ctx, address)
}

// shortages are this machine's own, and say nothing about a gateway.
var shortages = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EADDRNOTAVAIL}

func isShortage(err error) bool {
	// The resolver keeps only the text of its cause.
	ofLookup, isOfLookup := errors.AsType[*net.DNSError](err)
	return slices.ContainsFunc(shortages, func(shortage error) bool {
		return errors.Is(err, shortage) || (isOfLookup && strings.HasSuffix(ofLookup.Err, shortage.Error()))
	})
}

// failed leaves URLs and addresses out of the cause, and quotes what the other side may have written.
func failed(how health.Outcome, what string, err error) outcome {
	if isShortage(err) {
		how = health.TurnedAway
	}
	netErr, isNetErr := errors.AsType[net.Error](err)
	timedOut := isNetErr && netErr.Timeout()
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if wrapper, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapper.Err
	}
	return outcome{Outcome: how, failure: fmt.Sprintf("%s: %.200q", what, err.Error()), timedOut: timedOut, refused: errors.Is(err, syscall.ECONNREFUSED)}
}
