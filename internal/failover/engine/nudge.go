package engine

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"example.com/coredns-activegroups/internal/failover/nudge"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

func newNudger(ctx context.Context, config Config, local *kube.Client) *nudge.Nudger {
	if !config.Nudge {
		return nudge.New(ctx, nudge.Config{})
	}
	var forbidden, failing atomic.Bool
	return nudge.New(ctx, nudge.Config{
		TTL: time.Duration(config.TTL) * time.Second,
		Annotate: func(ctx context.Context, record kube.Key, value string) error {
			return annotate(ctx, local, record, value)
		},
		Written: func(record kube.Key, err error) {
			switch {
			case err == nil:
				nudgesTotal.WithLabelValues("written").Inc()
				failing.Store(false)
			case kube.HasCode(err, http.StatusForbidden):
				nudgesTotal.WithLabelValues("forbidden").Inc()
				if !forbidden.Swap(true) {
					log.Warningf("May not nudge DNSRecord %s, so the operator will follow late; grant patch on dnsrecords, or set `nudge off`: %v", record, err)
				}
			default:
				nudgesTotal.WithLabelValues("failed").Inc()
				if !kube.HasCode(err, http.StatusNotFound) && !failing.Swap(true) {
					log.Warningf("Cannot nudge DNSRecord %s, and will keep trying: %v", record, err)
				}
			}
		},
	})
}

func annotate(ctx context.Context, client *kube.Client, record kube.Key, value string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{api.NudgeAnnotation: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = client.Do(ctx, kube.Request{Method: http.MethodPatch, Path: api.Records.Path(record), Body: body})
	return err
}

func (e *Engine) updateNudges(host string) {
	var local []nudge.Record
	for _, source := range e.model.Sources(host) {
		if source.Cluster == e.config.Cluster {
			local = append(local, nudge.Record{Record: source.Record, Active: source.Decision.Active})
		}
	}
	e.nudger.Update(host, local)
}
