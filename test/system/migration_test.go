package system

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

const (
	kuadrantsInstall = "test/system/testdata/kuadrant-coredns.yaml"
	kuadrantsImage   = "registry.example.com/coredns-kuadrant:latest"
	ourImage         = "registry.example.com/coredns-activegroups:0.2.0"
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// migrationBlock returns the code block of docs/migration.md that has this text.
func migrationBlock(e *env, text string) string {
	for _, match := range codeBlock.FindAllStringSubmatch(readRepo(e.T, "docs/migration.md"), -1) {
		if strings.Contains(match[1], text) {
			return match[1]
		}
	}
	require.FailNow(e.T, "docs/migration.md has no such block", text)
	return ""
}

// typeCommands runs commands as an administrator of the first cluster, in a directory that has deploy/.
func typeCommands(e *env, commands string) (string, error) {
	cmd := exec.CommandContext(e.T.Context(), "sh", "-ec", commands)
	cmd.Dir = e.Dir
	cmd.Env = []string{"PATH=" + filepath.Dir(e.Kubectl()) + ":" + os.Getenv("PATH"), "HOME=" + e.Dir, "KUBECONFIG=" + e.One.Kubeconfig}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func mustType(e *env, commands string) {
	e.T.Helper()
	output, err := typeCommands(e, commands)
	require.NoError(e.T, err, output)
}

// stallRollOut runs commands that start a roll-out and wait for it. No new pod becomes
// ready, so the controller does all that it would ever do without one, and gives up.
func stallRollOut(e *env, commands string) {
	e.T.Helper()
	output, err := typeCommands(e, commands)
	require.Error(e.T, err, output)
	require.Contains(e.T, output, "exceeded its progress deadline")
}

// finishRollOut makes the pods that have an image ready, until the Deployment has only those, and that many.
func finishRollOut(e *env, watch *podWatch, image string, replicas int) {
	e.T.Helper()
	e.Until(func() error {
		pods, done := watch.list(), 0
		for _, pod := range pods {
			if pod.Spec.Containers[0].Image != image {
				continue
			}
			if isReady(pod) {
				done++
			} else if err := reportReady(e, pod); err != nil {
				return err
			}
		}
		if done != replicas || len(pods) != replicas {
			return fmt.Errorf("%d of %d pods are ready with %s", done, len(pods), image)
		}
		status, err := e.One.Kubectl(e.T.Context(), "", "-n", lab.ServerNamespace, "rollout", "status", "deployment", "kuadrant-coredns", "--watch=false")
		if err == nil && !strings.Contains(status, "successfully rolled out") {
			return errors.New(status)
		}
		return err
	})
}

func setCorefile(e *env, text string) {
	e.Must(e.One.Patch(serverNamespacePath+"/configmaps/kuadrant-coredns", `{"data":{"Corefile":%q}}`, text))
}

func testMigration(t *testing.T) {
	e := labtest.Start(t, lab.Options{Primaries: 1, NoOperators: true, NoServers: true})
	run(t, "cp", "-r", "deploy", kuadrantsInstall, e.Dir)
	// The lab has applied what step 1 is to add.
	mustType(e, "kubectl delete -k deploy/existing")
	host := labtest.Host("plain")
	e.Must(e.One.Put(lab.ZoneRecord("plain", host.Name, lab.Endpoint{Name: host.Name, Type: "A", Targets: []string{e.One.Gateway}})))
	startControllers(e)
	watch := watchPods(e)

	const install = "kubectl apply -f kuadrant-coredns.yaml"
	swap, restart, restore := migrationBlock(e, "--patch-file"), migrationBlock(e, "rollout restart"), migrationBlock(e, "op: replace")
	reinstall := func(e *env) {
		mustType(e, install)
		finishRollOut(e, watch, kuadrantsImage, 1)
		watch.takeFewestReady()
	}
	assertAPodAnswers := func(e *env) {
		c := startContainer(e, watch.list()[0])
		e.Until(func() error { return c.HasAddresses(host.Name, e.One.Gateway) })
		c.stop(e, syscall.SIGKILL)
	}
	reinstall(e)

	e.Run("changing only the image leaves no pod ready", func(e *env) {
		mustType(e, "kubectl -n kuadrant-coredns set image deployment kuadrant-coredns coredns="+ourImage)
		untilNoPodIsReady(e, watch)
		reinstall(e)
	})

	mustType(e, migrationBlock(e, ">old-template.json"))

	e.Run("a swap whose pod never starts is rolled back", func(e *env) {
		original := watch.list()[0].Name
		stallRollOut(e, swap)
		// The page says that its last command may report the earlier deadline.
		if output, err := typeCommands(e, restore); err != nil {
			require.Contains(e.T, output, "exceeded its progress deadline")
		}
		finishRollOut(e, watch, kuadrantsImage, 1)
		assert.Equal(e.T, 1, watch.takeFewestReady())
		assert.Equal(e.T, original, watch.list()[0].Name)
		reinstall(e)
	})

	e.Run("the swap", func(e *env) {
		stallRollOut(e, swap)
		finishRollOut(e, watch, ourImage, 1)
		mustType(e, migrationBlock(e, "--replicas"))
		finishRollOut(e, watch, ourImage, 2)
		assert.Equal(e.T, 1, watch.takeFewestReady())

		spec := watch.list()[0].Spec.Containers[0]
		assert.NotContains(e.T, spec.Resources.Limits, corev1.ResourceCPU)
		assert.Equal(e.T, "128Mi", spec.Resources.Limits.Memory().String())
		assert.Contains(e.T, spec.Env, corev1.EnvVar{Name: "WATCH_NAMESPACES"})
		assertAPodAnswers(e)
	})

	e.Run("the restart with the plugin", func(e *env) {
		setCorefile(e, migrationBlock(e, "steer off"))
		stallRollOut(e, restart)
		finishRollOut(e, watch, ourImage, 2)
		assert.Equal(e.T, 2, watch.takeFewestReady())
		assertAPodAnswers(e)
	})

	e.Run("the way back", func(e *env) {
		saved, err := os.ReadFile(filepath.Join(e.Dir, "old-Corefile"))
		e.Must(err)
		require.Contains(e.T, string(saved), "geoip")
		setCorefile(e, string(saved))
		stallRollOut(e, restart)
		finishRollOut(e, watch, ourImage, 2)
		stallRollOut(e, restore)
		finishRollOut(e, watch, kuadrantsImage, 2)
		assert.Equal(e.T, 2, watch.takeFewestReady())

		mustType(e, install)
		finishRollOut(e, watch, kuadrantsImage, 1)
		assert.Equal(e.T, 1, watch.takeFewestReady())
	})

	e.Run("applying Kuadrant's manifests over the swap leaves no pod ready", func(e *env) {
		stallRollOut(e, swap)
		finishRollOut(e, watch, ourImage, 1)
		mustType(e, install)
		untilNoPodIsReady(e, watch)
	})
}

func untilNoPodIsReady(e *env, watch *podWatch) {
	e.T.Helper()
	e.Until(func() error {
		if fewest := watch.takeFewestReady(); fewest > 0 {
			return fmt.Errorf("%d pods have stayed ready", fewest)
		}
		return nil
	})
}
