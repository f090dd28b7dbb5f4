package object

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
)

// longestSharedList keeps the caches of lists small, whatever a cluster sends.
const longestSharedList = 4 << 10

var recentGroupLists, _ = lru.New[string, []string](256) // only a size below 1 is an error

// sharedGroups splits a list of groups. Equal lists get the same slice, which
// must not be changed. Each cluster's record repeats the list for every
// primary, so copies would grow with the cube of the number of clusters.
func sharedGroups(list string) []string {
	if groups, known := recentGroupLists.Get(list); known {
		return groups
	}
	groups := slices.Clip(SplitGroups(list))
	if len(list) <= longestSharedList {
		recentGroupLists.Add(list, groups)
	}
	return groups
}

var recentPrimaries, _ = lru.New[string, []Primary](256) // only a size below 1 is an error

// sharedPrimaries returns Record.Primaries. Nearly all the records of a cluster have
// the same, and get the same slice, which must not be changed.
func sharedPrimaries(statuses map[string]primaryWire) []Primary {
	if len(statuses) == 0 {
		return nil
	}
	ids := sortedIDs(statuses)
	key := make([]byte, 0, longestSharedList)
	for _, id := range ids {
		key = appendWithLength(key, id)
		key = appendWithLength(key, statuses[id].ActiveGroups)
	}
	if primaries, known := recentPrimaries.Get(string(key)); known {
		return primaries
	}
	primaries := make([]Primary, len(ids))
	for i, id := range ids {
		primaries[i] = Primary{ClusterID: id, ActiveGroups: sharedGroups(statuses[id].ActiveGroups)}
	}
	if len(key) <= longestSharedList {
		recentPrimaries.Add(string(key), primaries)
	}
	return primaries
}

func sortedIDs(statuses map[string]primaryWire) []string {
	ids := slices.AppendSeq(make([]string, 0, len(statuses)), maps.Keys(statuses))
	slices.Sort(ids)
	return ids
}

// appendWithLength keeps the parts of a key apart, whatever they hold.
func appendWithLength(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// checkGroupList rejects a list of groups that is too long to be read. Commas or spaces separate its groups.
func checkGroupList(list string) error {
	if err := checkLength("it", list, MaxListBytes); err != nil {
		return err
	}
	// Each group but the last takes at least two bytes.
	if len(list) <= 2*MaxListedGroups {
		return nil
	}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	groups := 0
	for range strings.FieldsFuncSeq(list, isSeparator) {
		groups++
	}
	return checkCount("groups", groups, MaxListedGroups)
}
