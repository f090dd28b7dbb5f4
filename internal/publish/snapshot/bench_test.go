package snapshot

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// BenchmarkWrite stores a source record and an authoritative record for each host, for the first time.
func BenchmarkWrite(b *testing.B) {
	for _, hosts := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			w := &watch[*object.Record]{kind: object.Records, live: newObjectSet(object.Records.KeyIn)}
			for _, name := range []string{"source-demo-01.json", "authoritative.json"} {
				data, err := os.ReadFile("../../../test/testdata/" + name)
				require.NoError(b, err)
				for i := range hosts {
					record, err := object.Records.Decode([]byte(strings.ReplaceAll(string(data), "echo", fmt.Sprint("host-", i))))
					require.NoError(b, err)
					w.live.set(kube.Key{Namespace: name, Name: fmt.Sprint(i)}, record)
				}
			}
			current := &snapshot{taken: time.Now(), marks: map[watchID]mark{{}: {watch: w}}, decided: new(summary)}
			for b.Loop() {
				w.written = nil
				require.NoError(b, writeArchive(io.Discard, "a", current))
			}
		})
	}
}
