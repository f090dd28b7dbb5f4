package lab

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Verdict is a probe's status, and when a bare watch saw it.
type Verdict struct {
	Probe   string
	Healthy bool
	Seen    time.Time
}

// WatchVerdicts reports each change to a probe that has a verdict, from now
// until ctx ends.
func (c *Cluster) WatchVerdicts(ctx context.Context) (<-chan Verdict, error) {
	var list struct{ Metadata Metadata }
	if err := c.Call(http.MethodGet, ProbesPath+"?limit=1", nil, &list); err != nil {
		return nil, err
	}
	body, err := c.Open(ctx, http.MethodGet, ProbesPath+"?watch=true&resourceVersion="+list.Metadata.ResourceVersion, nil)
	if err != nil {
		return nil, err
	}

	verdicts := make(chan Verdict, 1024)
	go func() {
		defer close(verdicts)
		defer body.Close()
		for events := json.NewDecoder(body); ; {
			var event struct {
				Object struct {
					Metadata Metadata
					Status   struct{ Healthy *bool }
				}
			}
			if events.Decode(&event) != nil {
				return
			}
			if healthy := event.Object.Status.Healthy; healthy != nil {
				select {
				case verdicts <- Verdict{event.Object.Metadata.Name, *healthy, time.Now()}:
				case <-ctx.Done():
				}
			}
		}
	}()
	return verdicts, nil
}
