package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyEqualPrimariesAreShared(t *testing.T) {
	first := sharedPrimaries(map[string]primaryWire{"b": {ActiveGroups: "y,x"}, "a": {ActiveGroups: "xy"}})
	want := []Primary{{ClusterID: "a", ActiveGroups: []string{"xy"}}, {ClusterID: "b", ActiveGroups: []string{"x", "y"}}}
	require.Equal(t, want, first)

	again := sharedPrimaries(map[string]primaryWire{"a": {ActiveGroups: "xy"}, "b": {ActiveGroups: "y,x"}})
	assert.Same(t, &first[0], &again[0])

	sameLetters := sharedPrimaries(map[string]primaryWire{"ax": {ActiveGroups: "y"}, "b": {ActiveGroups: "y,x"}})
	assert.Equal(t, Primary{ClusterID: "ax", ActiveGroups: []string{"y"}}, sameLetters[0])
}

func TestTheShortestListOfTooManyGroupsIsRefused(t *testing.T) {
	require.NoError(t, checkGroupList(strings.Repeat("a,", MaxListedGroups)))
	require.Error(t, checkGroupList(strings.Repeat("a,", MaxListedGroups)+"a"))
}
