package fleet

import (
	"context"
	"encoding/json"
	"time"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/object"
)

// clockAllowance is added to the life of verdicts, because we cannot watch them
// being renewed and this machine's clock may differ from the name server's.
const clockAllowance = 10 * time.Second

func (c *Cluster) readVerdicts(ctx context.Context, namespace string) error {
	return object.Leases.List(ctx, c.API, namespace, func(verdicts *object.Verdicts, data []byte) error {
		var header kube.Header
		if err := json.Unmarshal(data, &header); err != nil {
			return err
		}
		if header.Metadata.Name == object.BallotName {
			c.Ballot, _ = object.ParseBallot(&header) // the name servers report one that is not valid
		}
		// The namespace may have other Leases, such as that of the Infoblox writer.
		isVerdicts := header.Metadata.Labels[object.VerdictsLabel] == "true"
		if isVerdicts && verdicts.Lifetime > 0 && time.Since(verdicts.Renewed) < verdicts.Lifetime+clockAllowance {
			c.HasVerdicts = true
		}
		return nil
	})
}
