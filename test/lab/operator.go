package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
	const started = "Starting workers"
	before := strings.Count(c.Operator.Log(), started)
	if err := c.Operator.Start(); err != nil {
		return err
	}
	return c.Operator.Await(ctx, func() error {
		if strings.Count(c.Operator.Log(), started) == before {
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
	confined, err := c.loopbackResolver(ctx)
	if err != nil {
		return err
	}
	c.Operator.Env = append(thrifty(), "KUBECONFIG="+c.Kubeconfig, "GODEBUG=netdns=go")
	c.Operator.Command = slices.Concat(confined, []string{c.lab.tools.operator,
		"--group=" + c.Name, "--delegation-role=" + role, "--provider=coredns,endpoint",
		"--cluster-secret-namespace=kuadrant-system", "--max-requeue-time=" + cmp.Or(c.lab.options.Requeue, "15m"),
		"--metrics-bind-address=0", "--health-probe-bind-address=0", "--pprof-bind-address=0"})
	return nil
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
		StringData: map[string]string{"ZONES": Zone, "NAMESERVERS": address},
	})
}

// loopbackResolver returns a command prefix under which resolv.conf names a
// loopback address. The operator falls back to it whenever a lookup fails.
func (c *Cluster) loopbackResolver(ctx context.Context) ([]string, error) {
	resolvConf, err := c.lab.WriteFile(c.Name+"/resolv.conf", "nameserver 127.0.9.53\noptions timeout:1 attempts:1\n")
	if err != nil {
		return nil, err
	}
	prefix := []string{"unshare", "--mount"}
	if os.Geteuid() != 0 {
		prefix = append(prefix, "--map-root-user")
	}
	prefix = append(prefix, "sh", "-c", `mount --bind "$0" /etc/resolv.conf && exec "$@"`, resolvConf)

	output, err := exec.CommandContext(ctx, prefix[0], append(prefix[1:], "true")...).CombinedOutput()
	switch {
	case err == nil:
		return prefix, nil
	case os.Geteuid() == 0:
		return nil, fmt.Errorf("cannot give the operator a mount namespace: %w: %s", err, output)
	}
	fmt.Fprintf(os.Stderr, "Warning: this system allows no mount namespace, so %s may ask the system's resolver for names under %s\n", c.Operator.Name, Zone)
	return nil, nil
}
