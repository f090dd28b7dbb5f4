package object

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// Decoding is most of what a start costs.
func BenchmarkDecode(b *testing.B) {
	data, err := os.ReadFile("../../test/testdata/source-demo-01.json")
	require.NoError(b, err)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		_, err = Records.Decode(data)
	}
	require.NoError(b, err)
}
