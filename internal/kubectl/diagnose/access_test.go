package diagnose

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/object"
)

func TestTheShippedRolesAreOfferedOnlyWhereTheyFit(t *testing.T) {
	cluster := &fleet.Cluster{Name: "demo-01"}
	restore := func(serverNamespace string, watched ...string) (fix, command string) {
		install := &fleet.Fleet{ServerNamespace: serverNamespace}
		install.Settings.Namespaces = watched
		c := checker{}
		c.Fleet = install
		return c.restoreRoles(cluster)
	}

	fix, command := restore(object.DefaultServerNamespace)
	assert.Contains(t, fix, "helm upgrade")
	assert.Contains(t, command, "apply -k deploy/existing")

	fix, command = restore("dns")
	assert.Contains(t, fix, "helm upgrade")
	assert.Empty(t, command, "it would bind the roles to another namespace's accounts")

	fix, command = restore(object.DefaultServerNamespace, "shop")
	assert.Contains(t, fix, "watchNamespaces")
	assert.Empty(t, command, "it would grant the roles cluster-wide")
}
