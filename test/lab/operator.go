package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// StartOperator starts the DNS Operator, and waits until it is reconciling.
func (c *Cluster) StartOperator(ctx context.Context) error {
	if c.Operator.Command == nil {
		if err := c.prepareOperator(ctx); err != nil {
			return err
		}
	}
	return c.Operator.startController(ctx)
}

// startController starts one of Kuadrant's, and waits until it is reconciling.
func (p *Process) startController(ctx context.Context) error {
	const started = "Starting workers"
	before := strings.Count(p.Log(), started)
	if err := p.Start(); err != nil {
		return err
	}
	return p.Await(ctx, func() error {
		if strings.Count(p.Log(), started) == before {
			return errors.New("its controllers have not started")
		}
		return nil
	})
}

func (c *Cluster) prepareOperator(ctx context.Context) error {
	role := "secondary"
	if !c.Secondary {
		role = "primary"
		if err := c.createOperatorSecrets(); err != nil {
			return err
		}
	}
	return c.setOperatorCommand(ctx, c.lab.options.Hosts, "--group="+c.Name, "--delegation-role="+role)
}

func (c *Cluster) setOperatorCommand(ctx context.Context, hosts string, flags ...string) error {
	confined, err := c.lab.loopbackResolver(ctx, c.Operator.Name, hosts)
	if err != nil {
		return err
	}
	c.Operator.Env = append(thrifty(), "KUBECONFIG="+c.Kubeconfig, "GODEBUG=netdns=go")
	c.Operator.Command = slices.Concat(confined, []string{c.lab.tools.operator, "--provider=coredns,endpoint",
		"--cluster-secret-namespace=kuadrant-system", "--max-requeue-time=" + cmp.Or(c.lab.options.Requeue, "15m"),
		"--metrics-bind-address=0", "--health-probe-bind-address=0", "--pprof-bind-address=0"}, flags)
	return nil
}

// RestartBareOperator runs the DNS Operator as a new install does: with no Secrets, and no group but what its
// ConfigMap's settings give it. hosts is its /etc/hosts. It needs Options.NoOperators.
func (c *Cluster) RestartBareOperator(ctx context.Context, settings map[string]string, hosts string) error {
	c.Operator.Kill()
	if err := c.setOperatorCommand(ctx, hosts); err != nil {
		return err
	}
	for name, value := range settings {
		c.Operator.Env = append(c.Operator.Env, name+"="+value)
	}
	return c.Operator.startController(ctx)
}

func (c *Cluster) createOperatorSecrets() error {
	for _, other := range c.Others() {
		kubeconfig, err := c.Credentials(other, operatorAccount, LongLived)
		if err != nil {
			return err
		}
		if err := c.PutSecret(Secret{
			Metadata:   Metadata{Namespace: "kuadrant-system", Name: other.Name, Labels: map[string]string{"kuadrant.io/multicluster-kubeconfig": "true"}},
			StringData: map[string]string{"kubeconfig": kubeconfig},
		}); err != nil {
			return err
		}
	}
	return c.SetOperatorResolver(c.Server.Address)
}

// SetOperatorResolver says where the operator looks the TXT up.
func (c *Cluster) SetOperatorResolver(address string) error {
	return c.PutSecret(Secret{
		Metadata:   Metadata{Namespace: Namespace, Name: "coredns-credentials", Labels: map[string]string{"kuadrant.io/default-provider": "true"}},
		Type:       "kuadrant.io/coredns",
		StringData: map[string]string{"ZONES": cmp.Or(strings.Join(c.lab.options.Zones, ","), Zone), "NAMESERVERS": address},
	})
}
