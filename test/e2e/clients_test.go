package e2e

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
)

// testClients needs an empty zone.
func testClients(e *env) {
	s := e.One.Server
	e.Reconfigure(lab.Corefile{Plugins: "transfer {\nto *\n}"})

	e.Run("more transfers than slots all finish", func(e *env) {
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				client := dns.Client{Net: "tcp", Timeout: 20 * time.Second}
				reply, _, err := client.Exchange(new(dns.Msg).SetAxfr(lab.Zone+"."), s.Address)
				if assert.NoError(e.T, err) {
					assert.Len(e.T, reply.Answer, 3, "the NS between two SOAs")
				}
			})
		}
		wg.Wait()
	})

	e.Run("the status address changes on one port", func(e *env) {
		_, port, err := net.SplitHostPort(s.StatusAddress)
		e.Must(err)
		reload := func(host, blocks string) error {
			s.Corefile = lab.Corefile{ActiveGroups: "status " + host + ":" + port, Blocks: blocks}
			return s.Reload(e.T.Context())
		}
		// Only a wildcard covers 127.0.0.2.
		untilServed := func(onWildcard bool) {
			e.Until(func() error {
				_, errLocal := lab.Get("http://127.0.0.1:" + port)
				_, errOther := lab.Get("http://127.0.0.2:" + port)
				if (errOther == nil) != onWildcard {
					return errors.Join(errors.New("the page has the wrong reach"), errOther)
				}
				return errLocal
			})
		}
		// A block whose port is taken fails a reload after every plugin has started.
		taken, err := net.Listen("tcp", e.Address())
		e.Must(err)
		defer taken.Close()
		_, takenPort, err := net.SplitHostPort(taken.Addr().String())
		e.Must(err)
		failingBlock := "example.net:" + takenPort + " {\nbind 127.0.0.1\nwhoami\n}"

		e.Must(reload("localhost", ""))
		untilServed(false)
		e.Must(reload("", ""))
		untilServed(true)
		e.Must(reload("localhost", ""))
		untilServed(false)
		require.ErrorIs(e.T, reload("", failingBlock), lab.ErrReloadFailed)
		untilServed(false)
	})
}
