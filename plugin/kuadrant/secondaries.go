package kuadrant

import (
	"net"
	"reflect"

	"github.com/coredns/coredns/plugin/transfer"

	"example.com/coredns-activegroups/internal/dnsutil"
)

// secondary is one address in the transfer plugin's `to`.
type secondary struct {
	address string
	// source is the address to send from, or nil for any.
	source net.IP
}

// secondariesOf returns the secondaries that the transfer plugin has for a zone. xfr may be nil.
//
// That plugin's own Notify goes through them one by one, so a silent one would hold up a
// failover on the others. It does not export the list, which is therefore read by reflection.
// A test fails if a new version of CoreDNS renames the fields.
func secondariesOf(xfr *transfer.Transfer, origin string) []secondary {
	if xfr == nil {
		return nil
	}
	var closest reflect.Value
	closestZone := ""
	for _, pointer := range reflect.ValueOf(xfr).Elem().FieldByName("xfrs").Seq2() {
		stanza := pointer.Elem()
		zone := dnsutil.Closest(stringsIn(stanza.FieldByName("Zones")), origin)
		if len(zone) > len(closestZone) {
			closest = stanza
			closestZone = zone
		}
	}
	if closestZone == "" {
		return nil
	}

	var secondaries []secondary
	for _, address := range stringsIn(closest.FieldByName("to")) {
		if address != "*" {
			secondaries = append(secondaries, secondary{address: address, source: closest.FieldByName("source").Bytes()})
		}
	}
	return secondaries
}

func stringsIn(list reflect.Value) []string {
	var all []string
	for _, value := range list.Seq2() {
		all = append(all, value.String())
	}
	return all
}
