package infobloxdtc

import (
	"testing"
	"time"

	"github.com/coredns/caddy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/infoblox/dtc"
	"example.com/coredns-activegroups/internal/kube"
)

const required = "grid https://grid.example.com/wapi/v2.14\ninstallation prod\n"

func parseOptions(options string) (dtc.Config, error) {
	config, _, err := parse(&caddy.NewTestController("dns", "infobloxdtc {\n"+options+"\n}").Dispenser)
	return config, err
}

func TestDefaultsChangeNothingInTheGrid(t *testing.T) {
	config, err := parseOptions(required)
	require.NoError(t, err)
	assert.Equal(t, "grid.example.com", config.Grid.Host)
	assert.Equal(t, dtc.Config{
		Grid: config.Grid, Installation: "prod", Credentials: "/etc/infoblox", Mode: dtc.DryRun,
		Lease:    kube.Key{Namespace: "kuadrant-coredns", Name: "activegroups-dtc"},
		Debounce: 2 * time.Second, Resync: time.Minute, Rate: 10, MinEnabled: 1,
	}, config)
}

func TestEveryOption(t *testing.T) {
	config, err := parseOptions(required + `credentials /run/grid
		mode approve
		lease dns writer
		writers west east
		debounce 500ms
		resync 10m
		rate 3
		min_enabled 2`)
	require.NoError(t, err)
	assert.Equal(t, dtc.Config{
		Grid: config.Grid, Installation: "prod", Credentials: "/run/grid", Mode: dtc.Approve,
		Lease: kube.Key{Namespace: "dns", Name: "writer"}, Writers: []string{"west", "east"},
		Debounce: 500 * time.Millisecond, Resync: 10 * time.Minute, Rate: 3, MinEnabled: 2,
	}, config)
}

func TestBadOptionsAreNamed(t *testing.T) {
	for options, want := range map[string]string{
		"installation prod":                             "the grid has no address",
		"grid https://grid.example.com/wapi/v2.14":      "this installation has no name",
		"grid http://grid.example.com/wapi/v2.14":       "Testfile:2: grid: ",
		"grid https://a:hunter2@example.com/wapi/v2.14": "may not hold a user or password",
		`installation "two words"`:                      "is not a name of up to 63",
		required + "mode yes":                           "Testfile:4: mode: ",
		required + "lease dns ../secrets":               "not a valid namespace and name",
		required + "writers east east":                  "is listed twice",
		required + "resync 10ms":                        "is too often",
		required + "rate 0":                             "not a whole number of 1 or more",
		required + "min_enabled 0":                      "not a whole number of 1 or more",
		required + "password hunter2":                   "password",
		required + "}\ninfobloxdtc {":                   "may be used only once",
	} {
		_, err := parseOptions(options)
		require.ErrorContains(t, err, want, options)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
