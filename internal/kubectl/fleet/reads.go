package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/object"
)

// Kind is one of this project's kinds, as a name server names it.
type Kind string

// The kinds.
const (
	Drains   Kind = "drains"
	Latches  Kind = "latches"
	Policies Kind = "policies"
)

// Reads is what the replicas at one name server's address all read.
type Reads struct {
	Server string
	Kinds  []Kind
	// Err is set if the server gave no reply.
	Err error
}

// Has reports whether the server reads a kind.
func (r Reads) Has(kind Kind) bool { return slices.Contains(r.Kinds, kind) }

// readsSamples is how often a server is asked, because replicas share an address. Each
// query comes from a port of its own, so one old replica of four is missed once in 10,000 times.
const readsSamples = 32

// AskReads asks each name server which kinds it reads. The scope may be any that they serve.
func AskReads(ctx context.Context, servers []string, scope string) []Reads {
	all := make([]Reads, len(servers))
	var wg sync.WaitGroup
	for i, server := range servers {
		wg.Go(func() { all[i] = askReads(ctx, server, scope) })
	}
	wg.Wait()
	return all
}

func askReads(ctx context.Context, server, scope string) Reads {
	common := []Kind{Drains, Latches, Policies}
	for range readsSamples {
		reply, err := Exchange(ctx, server, object.ActiveGroupsPrefix+scope, dns.TypeHINFO)
		if err != nil {
			return Reads{Server: server, Err: err}
		}
		listed := kindsIn(reply)
		common = slices.DeleteFunc(common, func(kind Kind) bool { return !slices.Contains(listed, string(kind)) })
	}
	return Reads{Server: server, Kinds: common}
}

// kindsIn returns nothing for a server that predates the question, as that replies with no data.
func kindsIn(reply *dns.Msg) []string {
	for _, rr := range reply.Answer {
		if info, ok := rr.(*dns.HINFO); ok && info.Cpu == "activegroups" {
			return strings.Split(strings.TrimPrefix(info.Os, "reads="), ",")
		}
	}
	return nil
}
