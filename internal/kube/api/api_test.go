package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLags(t *testing.T) {
	active := []string{"a"}
	assert.False(t, (&Record{ZoneDomain: "x."}).Lags(active), "an operator with no group never reads the TXT")
	assert.False(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}}}).Lags(active), "nor does a secondary's")
	assert.True(t, (&Record{Group: "a", Primaries: []Primary{{"1", active}, {"2", nil}}}).Lags(active))
}

func FuzzPack(f *testing.F) {
	f.Add("a.example.com.", "A", "192.0.2.1", "", int64(60))
	f.Add("", "", "", "\x00\xff", int64(-1<<63))
	f.Fuzz(func(t *testing.T, a, b, c, d string, ttl int64) {
		endpoints := []Endpoint{{a, b, []string{c, a, d}, ttl, Routing{d, c, b}, c, d, []int{0, 7}}, {d, a, []string{}, 0, Routing{}, "", a, nil}}
		assert.Equal(t, endpoints, Pack(endpoints...).Unpack())
		owners := []Owner{{a, b, []string{c, a, d}}, {d, "", []string{}}}
		assert.Equal(t, owners, PackOwners(owners...).Unpack())
	})
}
