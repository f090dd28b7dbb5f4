package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kubectl/roles"
	"example.com/coredns-activegroups/internal/object"
)

// Stored is what a cluster has of one of this project's kinds.
type Stored[T any] struct {
	Objects []T
	// Installed is set unless the cluster is known to lack the CRD.
	Installed bool
	// Forbidden is set if the caller may not list them, so that there may be some.
	Forbidden bool
}

func (c *Cluster) readRules(ctx context.Context, namespace, serverNamespace string) error {
	var policiesErr, drainsErr, latchesErr error
	c.ownDrains = map[string]bool{}
	c.Policies, policiesErr = readStored(ctx, c, object.Policies.Resource, namespace, nil)
	c.Drains, drainsErr = readStored(ctx, c, object.Drains.Resource, "", c.noteOwnDrain)
	c.Latches, latchesErr = readStored(ctx, c, object.Latches.Resource, serverNamespace, nil)
	return cmp.Or(policiesErr, drainsErr, latchesErr)
}

// readStored lists one kind. inspect, unless it is nil, gets each object's JSON.
func readStored[T kube.Object[T]](
	ctx context.Context, c *Cluster, resource *kube.Resource[T], namespace string, inspect func(data []byte) error,
) (Stored[T], error) {
	stored := Stored[T]{Installed: true}
	err := resource.List(ctx, c.API, namespace, func(object T, data []byte) error {
		stored.Objects = append(stored.Objects, object)
		if inspect == nil {
			return nil
		}
		return inspect(data)
	})
	switch {
	case kube.HasCode(err, http.StatusNotFound):
		return Stored[T]{}, nil
	case kube.HasCode(err, http.StatusForbidden):
		// An API server checks the permission before it looks for the kind. Anyone may ask it for the group.
		_, err = c.API.Do(ctx, kube.Request{Path: resource.Prefix})
		installed := !kube.HasCode(err, http.StatusNotFound)
		return Stored[T]{Installed: installed, Forbidden: installed}, nil
	}
	return stored, err
}

func (c *Cluster) noteOwnDrain(data []byte) error {
	var header kube.Header
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	c.ownDrains[header.Metadata.Name] = isOwn(header.Metadata.Labels)
	return nil
}

func (f *Fleet) recordScope() string {
	if f.Namespace == "" {
		return "cluster-wide"
	}
	return "namespace " + f.Namespace
}

// Forbidden says, for each cluster that has any, which of this project's kinds the caller may not list.
func (f *Fleet) Forbidden() []string {
	var lines []string
	for _, c := range f.Reachable() {
		var plurals []string
		if c.Policies.Forbidden {
			plurals = append(plurals, object.Policies.Plural+" ("+f.recordScope()+")")
		}
		if c.Drains.Forbidden {
			plurals = append(plurals, object.Drains.Plural+" (cluster-wide)")
		}
		if c.Latches.Forbidden {
			plurals = append(plurals, object.Latches.Plural+" (namespace "+f.ServerNamespace+")")
		}
		if len(plurals) > 0 {
			lines = append(lines, fmt.Sprintf("you are forbidden to list %s in %s (%s)",
				strings.Join(plurals, ", "), c.Name, roles.Allows(roles.Reader)))
		}
	}
	return lines
}
