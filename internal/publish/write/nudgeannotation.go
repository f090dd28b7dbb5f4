package write

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// nextAnnotation returns the active set and a count, such as "a,b#3". Replicas that
// race for one nudge come to the same value, so the record changes only once.
func nextAnnotation(previous string, active []string) string {
	_, count := parseAnnotation(previous)
	return fmt.Sprintf("%s#%d", strings.Join(active, ","), count+1)
}

func isNudgeFor(annotation string, active []string) bool {
	set, _ := parseAnnotation(annotation)
	return set == strings.Join(active, ",")
}

func parseAnnotation(annotation string) (set string, count uint64) {
	i := strings.LastIndexByte(annotation, '#')
	if i < 0 {
		return "", 0
	}
	count, _ = strconv.ParseUint(annotation[i+1:], 10, 32) // any count will do after a malformed one
	return annotation[:i], count
}

func annotate(ctx context.Context, local kube.API, record kube.Key, value string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{object.NudgeAnnotation: value}
	return kube.Patch(ctx, local, object.Records.Path(record), patch)
}
