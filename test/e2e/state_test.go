package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	stateAge        = "coredns_activegroups_state_age_seconds"
	localStateInUse = `coredns_activegroups_state_in_use{cluster="demo-01"}`
)

func testStoredState(e *env) {
	echo, mail := labtest.Host("echo"), "mail."+lab.Zone
	const records = "/apis/kuadrant.io/v1alpha1/namespaces/default/dnsrecords"
	_, err := e.One.Kubectl(e.T.Context(), fmt.Sprintf(`{apiVersion: kuadrant.io/v1alpha1, kind: DNSRecord,
  metadata: {name: mail, namespace: default, labels: {kuadrant.io/coredns-zone-name: %s}},
  spec: {rootHost: %s, endpoints: [{dnsName: %[2]s, recordType: TXT, recordTTL: 60, targets: [stored]}]}}`, lab.Zone, mail),
		"apply", "-f", "-")
	e.Must(err)
	s := e.One.NewServer("ns1-storing", lab.Corefile{ActiveGroups: "state " + filepath.Join(e.Dir, "state")})
	e.Must(s.Start(e.T.Context()))
	e.T.Cleanup(s.Kill)
	e.Until(func() error {
		_, err := s.Metric(stateAge)
		return err
	})

	link := e.One.Links[e.One.Name]
	s.Kill()
	link.Set(lab.Refusing)
	timed(e, "start from stored state", func() { e.Must(s.Start(e.T.Context())) })
	e.UntilMetric(s, localStateInUse, 1)
	answersForMail := func(want int) error {
		reply, err := dns.Exchange(lab.Question(mail, dns.TypeTXT), s.Address)
		if err == nil && len(reply.Answer) != want {
			err = fmt.Errorf("the reply is %v", reply)
		}
		return err
	}
	e.Must(answersForMail(1))
	e.Must(s.Serves(echo.Name, e.Both...))
	e.UntilSight(s, e.Two, true)

	e.Traffic(only(s), echo.Name)
	e.One.App.Fail(echo.Name)
	untilServes(e, s, echo.Name, e.Two)
	e.One.App.Recover(echo.Name)
	untilServes(e, s, echo.Name, e.Both...)

	// The lab's own requests do not take the link.
	e.Must(e.One.Call(http.MethodDelete, records+"/mail", nil, nil))
	link.Set(lab.Open)
	e.UntilMetric(s, localStateInUse, 0)
	e.UntilSight(s, e.One, true)
	e.Until(func() error { return answersForMail(0) })
	e.UntilServed(echo.Name, e.Both...)
}

func testUnusableState(e *env) {
	const torn = "PK\x03\x04"
	file, err := e.WriteFile(filepath.Join("torn-state", e.One.Name+".state.zip"), torn)
	e.Must(err)
	s := e.One.NewServer("torn", lab.Corefile{ActiveGroups: "state " + filepath.Dir(file)})
	// As on a full disk, a file can be made but takes no byte. The log goes through a pipe, which has no such limit.
	s.Command = append([]string{"bash", "-c", `exec > >(cat) 2>&1; ulimit -f 0; exec "$@"`, "bash"}, s.Command...)
	e.Must(s.Start(e.T.Context()))
	e.T.Cleanup(s.Kill)

	e.UntilLogged(s, "is not used: it is torn")
	e.UntilLogged(s, "Cannot store the state")
	untilServes(e, s, labtest.Host("echo").Name, e.Both...)
	left, err := os.ReadFile(file)
	e.Must(err)
	assert.Equal(e.T, torn, string(left), "a write that fails leaves the old file")
}
