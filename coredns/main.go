// Command coredns is CoreDNS with the plugins that plugin.cfg lists.
package main

import (
	"log"

	"github.com/coredns/coredns/core/dnsserver"
	"github.com/coredns/coredns/coremain"
)

//go:generate go run ../build/plugins ../plugin.cfg zplugins.go

func main() {
	if err := dnsserver.SetDirectives(directives); err != nil {
		log.Fatal(err)
	}
	coremain.Run()
}
