package object

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAFailedDialOfTheGatewayIsAFailureToConnect(t *testing.T) {
	const form = `{"metadata":{"name":"p"},"spec":{"address":"192.0.2.1"},"status":{"healthy":false,"reason":%q}}`
	for reason, want := range map[string]bool{
		`error: Get "http://echo/": dial tcp 192.0.2.1:80: connect: connection refused, response: <nil>`: true,
		`error: Get "http://echo/": dial tcp 192.0.2.1:80: i/o timeout, response: <nil>`:                 true,
		`error: Get "http://login/": dial tcp 192.0.2.9:80: i/o timeout, response: <nil>`:                false,
		`error: Get "http://login/": dial tcp: lookup login: no such host, response: <nil>`:              false,
		"Status code: 503": false,
	} {
		probe, err := Probes.Decode(fmt.Appendf(nil, form, reason))
		require.NoError(t, err)
		assert.Equal(t, want, probe.CannotConnect, reason)
	}
}
