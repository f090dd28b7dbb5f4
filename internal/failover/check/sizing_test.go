package check

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/machine"
	"example.com/coredns-activegroups/internal/object"
)

var sizingRow = regexp.MustCompile(`(?m)^\| (\d+) \| ([\d,]+) \| (?:Default|.within (\d+)s.) \| (HTTPS?) \| (\d+)Mi \| (\d+)m \|`)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile("../../../" + path)
	require.NoError(t, err)
	return string(text)
}

func TestAServerThatFollowsTheSizingTableReportsNoMiss(t *testing.T) {
	rows := sizingRow.FindAllStringSubmatch(readFile(t, "docs/performance.md"), -1)
	require.NotEmpty(t, rows)
	assert.Contains(t, readFile(t, "deploy/values.yaml"), fmt.Sprintf("requests: {cpu: %sm, memory: %sMi}", rows[0][6], rows[0][5]))

	for _, row := range rows {
		number := func(column int) int {
			n, _ := strconv.Atoi(strings.ReplaceAll(row[column], ",", "")) // the default objective has none, and is 0
			return n
		}
		clusters, hosts, memory := number(1), number(2), int64(number(5))<<20

		// An authoritative record counts twice with ten clusters.
		records := clusters + 1 + clusters/10
		bytes := hosts * (object.HostBytes + records*object.Records.Quota.SlotBytes + clusters*object.Probes.Quota.SlotBytes)
		roomUsed := float64(bytes) / float64(machine.RoomForObjects(memory))
		assert.Less(t, roomUsed, 0.85, "the alert would fire: %s", row[0])

		cpu := func() float64 { return float64(number(6)) / 1000 * machine.LeftByCollector(roomUsed) }
		c := New(t.Context(), Capacity{Memory: memory, OpenFiles: 1 << 20, CPU: cpu}, func(bool) {})
		home := health.Load{CheckPlan: within(time.Duration(number(3)) * time.Second), TLS: row[4] == "HTTPS"}
		peer := home
		peer.Elsewhere = true
		c.mu.Lock()
		c.pools[atHome].add(home, hosts)
		c.mu.Unlock()
		speed := c.Speed([]health.Loads{{peer: hosts}})
		assert.LessOrEqual(t, max(speed.Home.Worst(), speed.Takeover.Worst()), 1.0, row[0])
		// Each objective from 10 s up has a sixth to spare.
		assert.LessOrEqual(t, speed.ActingSeconds, float64(cmp.Or(number(3), 30))/6, row[0])
	}
}
