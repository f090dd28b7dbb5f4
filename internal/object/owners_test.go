package object

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func ownership(id, group string, targets ...string) string {
	const form = "heritage=external-dns,external-dns/owner=%s,external-dns/group=%s,external-dns/targets=%s,"
	return fmt.Sprintf(form, id, group, strings.Join(targets, ";"))
}

func ownersOf(texts ...string) []Owner {
	var record Record
	SetEndpoints(&record, []Endpoint{{Name: "owner.example.com.", Type: "TXT", Targets: texts}})
	return record.Owners.Unpack()
}

func TestAnOwnersRecordsAreJoined(t *testing.T) {
	assert.Equal(t, []Owner{
		{ID: "x", Group: "a", Targets: []string{"192.0.2.1", "lb.example.net.", "2001:db8::1"}},
		{ID: "y", Targets: []string{"192.0.2.1"}},
		{ID: "x", Group: "b", Targets: []string{}},
	}, ownersOf(
		ownership("x", "a", "192.0.2.1", "LB.example.net"),
		"site-verification=x",
		ownership("y", "", "192.0.2.1"),
		ownership("", "a", "192.0.2.9"),
		`"`+ownership("x", "a", "lb.example.net.", "2001:DB8::1", " ")+`"`,
		ownership("x", "b"),
	))
}

func FuzzParseOwner(f *testing.F) {
	f.Add(`"heritage=external-dns,external-dns/group=a,external-dns/owner=x,` +
		`external-dns/targets=192.0.2.1;2001:DB8::1;LB.example.net;192.0.2.1,external-dns/version=1"`)
	f.Add("heritage=external-dns,external-dns/owner=x")
	f.Add("heritage=external-dns,external-dns/owner,=,external-dns/targets=;;")
	f.Add(`"`)
	f.Fuzz(func(t *testing.T, text string) {
		owner, ok := ParseOwner(text)
		if !ok {
			assert.Empty(t, ownersOf(text))
			return
		}
		assert.NotEmpty(t, owner.ID)
		assert.Contains(t, text, "heritage=external-dns,")
		assert.Contains(t, text, "external-dns/owner="+owner.ID)

		again, ok := ParseOwner(ownership(owner.ID, owner.Group, owner.Targets...))
		require.True(t, ok)
		assert.Equal(t, owner.ID, again.ID)
		assert.Equal(t, owner.Group, again.Group)
		require.Len(t, again.Targets, len(owner.Targets))
		for i, target := range owner.Targets {
			// A backslash can escape a name's final dot. No admitted endpoint has such a target.
			if !strings.Contains(target, `\`) {
				assert.Equal(t, target, again.Targets[i], "a target is canonical, so reading it again changes nothing")
			}
		}

		once := Owner{ID: owner.ID, Group: owner.Group, Targets: []string{}}
		for _, target := range owner.Targets {
			if !slices.Contains(once.Targets, target) {
				once.Targets = append(once.Targets, target)
			}
		}
		assert.Equal(t, []Owner{once}, ownersOf(text, text), "a record keeps each owner and target once")
	})
}
