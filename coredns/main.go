// Command coredns is CoreDNS with the plugins that plugin.cfg lists.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/coremain"

	"example.com/coredns-activegroups/internal/buildversion"
	"example.com/coredns-activegroups/internal/machine"
	"example.com/coredns-activegroups/internal/querystack"
	"example.com/coredns-activegroups/internal/tcplimit"
)

//go:generate go run ../build/plugins ../plugin.cfg zplugins.go

// version is set by the linker.
var version string

func main() {
	coremain.GitCommit = "activegroups-" + buildversion.Resolve(version)

	// The heap is mostly long-lived zone data, and Go's default would let it double.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	machine.LeaveRoomOutsideHeap()
	// With one thread, a query waits its turn behind a scrape or a collection. With two, the kernel lets it in at once.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
	}

	if err := dnsserver.SetDirectives(directives); err != nil {
		log.Fatal(err)
	}
	requireServerBlocks(directives[0])
	tcplimit.Install(directives[len(directives)-1])
	querystack.Install()
	coremain.Run()
}
