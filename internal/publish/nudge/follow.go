package nudge

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/logging"
	"example.com/coredns-activegroups/internal/object"
	"example.com/coredns-activegroups/internal/view/metrics"
)

var log = logging.New("activegroups")

// Follow nudges the local source records that lag the decision, until ctx ends. ttl is the TXT's.
func Follow(ctx context.Context, results *result.Feed, local kube.API, ttl time.Duration) {
	writes := &writeReporter{}
	nudger := New(ctx, Config{
		TTL: ttl,
		Annotate: func(ctx context.Context, record kube.Key, value string) error {
			return annotate(ctx, local, record, value)
		},
		Written: writes.report,
	})
	results.Follow(ctx, func(update result.Update) {
		for _, name := range update.Changed.Hosts {
			nudger.Update(name, localRecords(update.Result, name))
		}
	})
}

func localRecords(latest *result.Result, hostName string) []Record {
	host := latest.Host(hostName)
	if host == nil {
		return nil
	}
	var records []Record
	for site, source := range host.Sources() {
		if site.Cluster == latest.LocalCluster {
			records = append(records, Record{Record: source.Record, Active: source.Active})
		}
	}
	return records
}

func annotate(ctx context.Context, local kube.API, record kube.Key, value string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{object.NudgeAnnotation: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = local.Do(ctx, kube.Request{Method: http.MethodPatch, Path: object.Records.Path(record), Body: body})
	return err
}

// writeReporter counts each write, and logs only the first of a run of failures.
type writeReporter struct{ warnedForbidden, warnedFailing atomic.Bool }

func (w *writeReporter) report(record kube.Key, err error) {
	switch {
	case err == nil:
		metrics.NudgesWritten.Inc()
		w.warnedFailing.Store(false)
	case kube.HasCode(err, http.StatusForbidden):
		metrics.NudgesForbidden.Inc()
		if !w.warnedForbidden.Swap(true) {
			log.Warningf("May not nudge DNSRecord %s, so the operator will follow late; "+
				"grant patch on dnsrecords, or set `nudge off`: %v",
				record, err)
		}
	case kube.HasCode(err, http.StatusNotFound):
		// The record has just been deleted.
		metrics.NudgesFailed.Inc()
	default:
		metrics.NudgesFailed.Inc()
		if !w.warnedFailing.Swap(true) {
			log.Warningf("Cannot nudge DNSRecord %s, and will keep trying: %v", record, err)
		}
	}
}
