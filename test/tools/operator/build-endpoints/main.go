// Command build-endpoints makes a DNSRecord's endpoints with the operator's own
// builder, as a DNSPolicy does. It reads one request as JSON, and writes the endpoints as JSON.
package main

import (
	"encoding/json"
	"log"
	"net/netip"
	"os"

	"github.com/kuadrant/dns-operator/pkg/builder"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type request struct {
	Host, Gateway string
	// Addresses are IP addresses and host names.
	Addresses []string
	// LoadBalancing is nil for a policy without it.
	LoadBalancing *builder.LoadBalancing
}

type gateway struct {
	metav1.ObjectMeta
	addresses []builder.TargetAddress
}

func (g *gateway) GetAddresses() []builder.TargetAddress { return g.addresses }

func main() {
	var r request
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		log.Fatal(err)
	}
	target := &gateway{ObjectMeta: metav1.ObjectMeta{Name: r.Gateway}}
	for _, address := range r.Addresses {
		kind := builder.HostnameAddressType
		if _, err := netip.ParseAddr(address); err == nil {
			kind = builder.IPAddressType
		}
		target.addresses = append(target.addresses, builder.TargetAddress{Type: kind, Value: address})
	}
	endpoints, err := builder.NewEndpointsBuilder(target, r.Host).WithLoadBalancing(r.LoadBalancing).Build()
	if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(endpoints); err != nil {
		log.Fatal(err)
	}
}
