package compat

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// testCheck provokes every finding.
func testCheck(e *env) {
	spoilRecords(e)
	spoilPeers(e)
	wrong := startWrongServer(e)
	c := newCLI(e)
	check := "check --parent " + wrong.Address + " --nameservers " + wrong.Address

	untilReleased(e, "json/check.txt", func() []string {
		return slices.Concat(
			c.facts(exitFindings, check),
			c.facts(exitFindings, check+","+e.One.Server.Address),
			c.facts(exitFindings, check+" --contexts twin=demo-01"),
		)
	})
	c.run(exitFindings, bothAsJSON+"status --nameservers "+wrong.Address)
}

func spoilRecords(e *env) {
	lonely, refused := labtest.Host("lonely"), labtest.Host("refused")
	e.Must(e.One.PutAccepted(lonely))
	e.Must(e.One.Annotate(lonely.RecordName(), "activegroups/priority", "not;a;priority"))
	setStatus(e, e.One, lonely, `"group":null,"domainOwners":["departed"],"remoteRecordStatuses":{"departed":{}}`)
	setStatus(e, e.One, lagging, `"activeGroups":null`)

	// The record moves to another address, and its probe stays behind.
	lonely.Address = e.One.SpareGateway
	e.Must(e.One.Put(e.One.Source(lonely)))

	e.Must(e.One.PutAccepted(refused))
	setStatus(e, e.One, refused, `"group":"not;a;group"`)
}

func spoilPeers(e *env) {
	put := func(name, kubeconfig string) {
		e.Must(e.Two.PutSecret(lab.Secret{
			Metadata: lab.Metadata{
				Namespace: lab.ServerNamespace, Name: name, Labels: map[string]string{"activegroups/peer": "true"},
			},
			StringData: map[string]string{"kubeconfig": kubeconfig},
		}))
	}
	shortLived, err := e.Two.Credentials(e.One, lab.PeerAccount, time.Hour)
	e.Must(err)
	put("unverified", strings.Replace(shortLived, "certificate-authority-data:", "insecure-skip-tls-verify: true #", 1))
	put("unreadable", "not a kubeconfig")

	// Only the command line sees this Corefile, because the server is not reloaded.
	e.Two.Server.Corefile.NoPeers = true

	const binding = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/activegroups-peer"
	e.Must(e.One.Call(http.MethodDelete, binding, nil, nil))
}

// startWrongServer serves the zone with another name server, and with a TXT that names an unknown group.
func startWrongServer(e *env) *lab.Server {
	zone, err := e.WriteFile("wrong.zone", `$ORIGIN k.example.com.
@ 60 SOA other h 1 1 1 1 1
@ 60 NS other
* 60 TXT "version=1;groups=unknown"
`)
	e.Must(err)
	s := e.One.NewServer("wrong", lab.Corefile{})
	s.Corefile.Whole = fmt.Sprintf("%s:%s {\n%sfile %s\n}\n", lab.Zone, s.Port(), s.Preamble(), zone)
	e.Must(s.Start(e.T.Context()))
	return s
}
