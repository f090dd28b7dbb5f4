package wapi_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"example.com/coredns-activegroups/internal/infoblox/wapi"
	"example.com/coredns-activegroups/test/grid"
)

const east = "east.example.com"

var bothMembers = []string{grid.MemberA, grid.MemberB}

func start(t *testing.T) (*grid.Grid, *wapi.Client) {
	t.Helper()
	g := grid.Start(t, grid.Owned("prod", "example.com", "east"), grid.Owned("prod", "example.com", "west"))
	base, err := wapi.ParseURL(g.URL)
	require.NoError(t, err)
	c := wapi.NewClient(base, g.Credentials, 1000, func(error) {})
	t.Cleanup(c.Close)
	return g, c
}

func list(t *testing.T, c *wapi.Client) ([]wapi.Server, error) {
	return c.Servers(t.Context(), "ActiveGroupsInstallation", "prod")
}

func mustList(t *testing.T, c *wapi.Client) []wapi.Server {
	t.Helper()
	servers, err := list(t, c)
	require.NoError(t, err)
	return servers
}

func TestParseURL(t *testing.T) {
	for _, text := range []string{"https://grid.example.com/wapi/v2.14", "https://[2001:db8::1]:8443/wapi/v2.13.1/"} {
		_, err := wapi.ParseURL(text)
		require.NoError(t, err, text)
	}
	for text, want := range map[string]string{
		"http://grid.example.com/wapi/v2.14":                "has to start with https://",
		"https://grid.example.com":                          "has to end with the WAPI version",
		"https://admin:hunter2@grid.example.com/wapi/v2.14": "may not hold a user or password",
		"https://admin:hunter2%@grid.example.com":           "not a URL",
	} {
		_, err := wapi.ParseURL(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestServersReadsEveryPage(t *testing.T) {
	g, c := start(t)
	for i := range 5 {
		g.Add(grid.Owned("prod", "example.com", fmt.Sprint("more", i)), grid.Owned("staging", "example.com", fmt.Sprint("other", i)))
	}
	g.Edit(east, func(s *grid.Server) { s.Held, s.Down = true, true })

	servers := mustList(t, c)
	require.Len(t, servers, 7)
	assert.Equal(t, 4, g.Calls(grid.Search))
	assert.Equal(t, "east", servers[0].Attribute("ActiveGroupsGroup"))
	assert.True(t, servers[0].Held && servers[0].Failing())
	assert.False(t, servers[1].Held || servers[1].Failing())
}

func TestSearchesThatFindNothing(t *testing.T) {
	_, c := start(t)
	servers, err := c.Servers(t.Context(), "ActiveGroupsInstallation", "a&b=c d")
	require.NoError(t, err)
	assert.Empty(t, servers)
	_, err = c.Servers(t.Context(), "Undefined", "prod")
	require.ErrorContains(t, err, "unknown extensible attribute: Undefined")
	assert.False(t, wapi.Temporary(err))
}

func TestSetWorksPerMember(t *testing.T) {
	_, c := start(t)
	ref := mustList(t, c)[0].Ref
	require.NoError(t, c.Set(t.Context(), ref, false, bothMembers))
	require.NoError(t, c.Set(t.Context(), ref, true, []string{grid.MemberB}))
	state, err := c.State(t.Context(), ref)
	require.NoError(t, err)
	assert.Equal(t, wapi.State{EnabledOn: []string{grid.MemberB}, DisabledOn: []string{grid.MemberA}}, state)
}

func TestTheLastServerOfAPoolIsRefused(t *testing.T) {
	g, c := start(t)
	servers := mustList(t, c)
	require.NoError(t, c.Set(t.Context(), servers[1].Ref, false, bothMembers))
	require.ErrorContains(t, c.Set(t.Context(), servers[0].Ref, false, bothMembers), "last enabled server")
	assert.Equal(t, []string{east}, g.Enabled())
}

func TestAFailedWriteIsNotRepeated(t *testing.T) {
	for _, test := range []struct {
		does      grid.Misbehaviour
		want      string
		temporary bool
	}{
		{grid.Failed, `failback_status "FAILED"`, false},
		{grid.Forbidden, "Write permission is required", false},
		{grid.Garbage, "not the JSON that was expected", false},
		{grid.Redirect, "307", false},
		{grid.Unavailable, "503", true},
		{grid.LostReply, "no reply from the grid", true},
	} {
		t.Run(test.want, func(t *testing.T) {
			g, c := start(t)
			ref := mustList(t, c)[0].Ref
			g.Break(grid.Fault{Does: test.does})
			err := c.Set(t.Context(), ref, false, bothMembers)
			require.ErrorContains(t, err, test.want)
			assert.Equal(t, test.temporary, wapi.Temporary(err))
			assert.Equal(t, 1, g.Calls(grid.Disable))
			assert.Equal(t, 1, g.Calls(grid.Search))
		})
	}
}

func TestReadsAreTriedThreeTimes(t *testing.T) {
	g, c := start(t)
	g.Break(grid.Fault{Does: grid.Unavailable, Times: 2})
	assert.Len(t, mustList(t, c), 2)
	g.Break(grid.Fault{Does: grid.Unavailable})
	_, err := list(t, c)
	require.ErrorContains(t, err, "503")
	assert.Equal(t, 6, g.Calls(grid.Search))
}

func TestACancelledRequestEnds(t *testing.T) {
	g, c := start(t)
	g.Break(grid.Fault{Does: grid.Hang})
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := c.Servers(ctx, "ActiveGroupsInstallation", "prod")
		ended <- err
	}()
	require.Eventually(t, func() bool { return g.Calls(grid.Search) == 1 }, time.Minute, time.Millisecond)
	cancel()
	require.Error(t, <-ended)
	assert.Equal(t, 1, g.Calls(grid.Search))
}

func TestTheSessionIsKeptAndRenewed(t *testing.T) {
	g, c := start(t)
	ref := mustList(t, c)[0].Ref
	mustList(t, c)
	assert.Equal(t, 1, g.Logins())

	g.ExpireSessions()
	require.NoError(t, c.Set(t.Context(), ref, false, bothMembers))
	mustList(t, c)
	assert.Equal(t, 2, g.Logins())
	assert.Equal(t, []string{"disable " + east}, g.History())
}

func TestCredentialsAreReadAgain(t *testing.T) {
	g, c := start(t)
	mustList(t, c)
	g.ChangePassword()
	_, err := list(t, c)
	require.ErrorContains(t, err, "401")

	g.WriteCredential(t, "password", "\ufeff"+g.Password()+"\r\n")
	assert.Len(t, mustList(t, c), 2)
}

func TestBadCredentialFilesFailClosed(t *testing.T) {
	otherCA, _, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	for name, test := range map[string]struct {
		file, content, want string
		remove              bool
	}{
		"another CA":     {file: "ca.crt", content: string(otherCA), want: "certificate signed by unknown authority"},
		"no CA":          {file: "ca.crt", remove: true, want: "certificate signed by unknown authority"},
		"a broken CA":    {file: "ca.crt", content: "-----BEGIN", want: "holds no PEM certificate"},
		"empty password": {file: "password", content: "\n", want: "is empty"},
		"no user name":   {file: "username", remove: true, want: "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, c := start(t)
			mustList(t, c) // an open connection must not outlive the trust in it
			g.WriteCredential(t, test.file, test.content)
			if test.remove {
				require.NoError(t, os.Remove(filepath.Join(g.Credentials, test.file)))
			}
			_, err := list(t, c)
			require.ErrorContains(t, err, test.want)
			assert.Equal(t, 1, g.Calls(grid.Search))
		})
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	g, c := start(t)
	g.Break(grid.Fault{Does: grid.Echo})
	// The first request carries the password, and the second the cookie.
	for range 2 {
		_, err := list(t, c)
		require.ErrorContains(t, err, "[secret]")
		assert.NotContains(t, err.Error(), g.Password())
		assert.NotContains(t, err.Error(), base64.StdEncoding.EncodeToString([]byte(grid.Username+":"+g.Password())))
		assert.NotContains(t, err.Error(), "client=API")
	}
}

func TestAGridWithOnlyRSAKeyExchangeIsReached(t *testing.T) {
	old := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"result":[]}`) }))
	old.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}}
	old.StartTLS()
	defer old.Close()
	// All test servers have one certificate, so the grid's credentials fit this one too.
	base, err := wapi.ParseURL(old.URL + "/wapi/v2.13.1")
	require.NoError(t, err)
	c := wapi.NewClient(base, grid.Start(t).Credentials, 1000, func(error) {})
	defer c.Close()
	assert.Empty(t, mustList(t, c))
}
