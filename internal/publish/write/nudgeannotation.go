package write

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// nudge is the value of the nudge annotation: the active set and a count, such as "a,b#3".
// Replicas that race for one nudge come to the same value, so the record changes only once.
type nudge struct {
	set   string
	count uint64
	// asksPeers, written as a "!" at the end, has the other clusters' servers nudge their records too.
	asksPeers bool
}

func parseNudge(annotation string) nudge {
	annotation, asksPeers := strings.CutSuffix(annotation, "!")
	i := strings.LastIndexByte(annotation, '#')
	if i < 0 {
		return nudge{}
	}
	count, _ := strconv.ParseUint(annotation[i+1:], 10, 32) // any count will do after a malformed one
	return nudge{set: annotation[:i], count: count, asksPeers: asksPeers}
}

func (n nudge) isFor(active []string) bool { return n.set == strings.Join(active, ",") }

func (n nudge) String() string {
	text := fmt.Sprintf("%s#%d", n.set, n.count)
	if n.asksPeers {
		text += "!"
	}
	return text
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
