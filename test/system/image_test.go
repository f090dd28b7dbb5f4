package system

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/test/lab"
	"example.com/coredns-activegroups/test/labtest"
)

// images is buildah with storage of the test's own.
type images struct {
	t     *testing.T
	flags []string
}

func (i images) run(args ...string) string {
	i.t.Helper()
	return run(i.t, "buildah", slices.Concat(i.flags, args)...)
}

// assembleBuilder makes an image with this machine's shell and CA bundle. Go and
// its caches are mounted into it, so the build needs no network.
func (i images) assembleBuilder() (flags []string) {
	container := i.run("from", "scratch")
	root := i.run("mount", container)
	libraries := regexp.MustCompile(`/\S+`).FindAllString(run(i.t, "ldd", "/bin/sh"), -1)
	run(i.t, "cp", slices.Concat([]string{"--parents", "--dereference", "/bin/sh", "/etc/ssl/certs/ca-certificates.crt"}, libraries, []string{root})...)
	require.NoError(i.t, os.Mkdir(root+"/tmp", 0o777))

	config := []string{"config", "--env", "GOPROXY=off", "--env", "GOFLAGS=-buildvcs=false"}
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		dir := run(i.t, "go", "env", name)
		config, flags = append(config, "--env", name+"="+dir), append(flags, "--volume", dir+":"+dir)
	}
	i.run(append(config, "--env", "PATH=/bin:"+run(i.t, "go", "env", "GOROOT")+"/bin", container)...)
	i.run("commit", "--quiet", container, "builder")
	return append(flags, "--build-arg", "BUILDER=localhost/builder")
}

func testImage(t *testing.T) {
	e := labtest.Start(t, lab.Options{Primaries: 1, NoOperators: true, NoServers: true})
	buildah := images{t, []string{"--storage-driver", "vfs", "--root", e.Dir + "/images", "--runroot", e.Dir + "/run"}}
	buildah.run(slices.Concat([]string{"build", "--isolation", "chroot", "--pull-never", "--build-arg", "VERSION=v1.2.3", "--tag", "product"},
		buildah.assembleBuilder(), []string{"."})...)

	var image struct {
		OCIv1 struct {
			Config struct {
				User, WorkingDir string
				Entrypoint       []string
			}
		}
	}
	e.Must(json.Unmarshal([]byte(buildah.run("inspect", "--type", "image", "product")), &image))
	assert.Equal(t, "{65532:65532 / [/coredns]}", fmt.Sprint(image.OCIv1.Config))

	container := buildah.run("from", "--pull-never", "product")
	root := buildah.run("mount", container)
	assert.FileExists(t, root+"/etc/ssl/certs/ca-certificates.crt")
	assert.Empty(t, run(t, "find", root, "-mindepth", "1", "(", "!", "-uid", "0", "-o", "-perm", "/022", ")"), "the image's user can write nowhere")
	binary, err := elf.Open(root + "/coredns")
	e.Must(err)
	defer binary.Close()
	assert.Nil(t, binary.Section(".interp"), "the binary is static")

	// That leaves NET_BIND_SERVICE. Dropping ALL would also undo a --cap-add.
	const others = "CAP_AUDIT_WRITE,CAP_CHOWN,CAP_DAC_OVERRIDE,CAP_FOWNER,CAP_FSETID,CAP_KILL,CAP_MKNOD,CAP_NET_RAW,CAP_SETFCAP,CAP_SETGID,CAP_SETPCAP,CAP_SETUID,CAP_SYS_CHROOT"
	inContainer := []string{"run", "--isolation", "chroot", "--cap-drop", others}
	assert.Contains(t, buildah.run(append(inContainer, container, "/coredns", "-version")...), "activegroups-v1.2.3")
	assert.Contains(t, buildah.run(append(inContainer, container, "/kubectl-activegroups", "--version")...), "v1.2.3")

	// The CronJob's command, with nothing but its own account.
	_, err = e.One.Kubectl(t.Context(), readRepo(t, "deploy/components/renewal/cronjob.yaml"), "apply", "-f", "-")
	e.Must(err)
	token, err := e.One.Token(lab.Account{Namespace: lab.ServerNamespace, Name: "activegroups-renewal"}, time.Hour)
	e.Must(err)
	account := t.TempDir()
	run(t, "install", "-m", "644", e.One.CertFile(), account+"/ca.crt")
	host, port, err := net.SplitHostPort(e.One.APIAddress)
	e.Must(errors.Join(err, os.Chmod(account, 0o755), os.WriteFile(account+"/token", []byte(token), 0o644)))
	assert.Equal(t, "No peer Secret.", buildah.run(append(inContainer, "--env", "KUBERNETES_SERVICE_HOST="+host, "--env", "KUBERNETES_SERVICE_PORT="+port,
		"--volume", account+":/var/run/secrets/kubernetes.io/serviceaccount:ro", container, "/kubectl-activegroups", "peer", "renew")...))

	// The shipped Corefile, with what a pod would supply.
	config := t.TempDir()
	corefile := strings.NewReplacer(
		"metadata", "metadata\ngeoip GeoLite2-City-demo.mmdb {\nedns-subnet\n}",
		"activegroups {", "activegroups {\nkubeconfig /etc/coredns/kubeconfig",
		"kuadrant {", "kuadrant {\nkubeconfig /etc/coredns/kubeconfig").Replace(readRepo(t, "deploy/base/Corefile"))
	kubeconfig, err := os.ReadFile(e.One.CredentialsFile(e.One))
	e.Must(errors.Join(err, os.Chmod(config, 0o755), os.WriteFile(config+"/Corefile", []byte(corefile), 0o644), os.WriteFile(config+"/kubeconfig", kubeconfig, 0o644)))
	// Anyone may write to an emptyDir.
	state := t.TempDir()
	e.Must(os.Chmod(state, 0o777))
	// In a PID namespace, everything that buildah starts ends with it.
	e.Must(e.NewProcess("ns-container", slices.Concat([]string{"unshare", "--pid", "--kill-child", "--mount-proc", "buildah"}, buildah.flags, inContainer,
		[]string{"--env", "ACTIVEGROUPS_CLUSTER=demo-01", "--volume", config + ":/etc/coredns:ro", "--volume", state + ":/var/lib/coredns",
			container, "/coredns", "-conf", "/etc/coredns/Corefile"})...).Start())

	europe := labtest.Host("echo")
	europe.Geo, europe.NotDefault, europe.Record, europe.Address = "GEO-EU", true, "europe", "lb.example.net"
	e.Must(errors.Join(e.One.PutAccepted(labtest.Host("echo")), e.One.PutAccepted(europe)))
	ns := e.One.Server
	ns.Address = "127.0.0.1:53"
	e.Until(func() error { _, err := lab.Get("http://127.0.0.1:8181/ready"); return err })
	e.Until(func() error { return ns.Serves(europe.Name, e.One) })
	e.Until(func() error { _, err := os.Stat(state + "/demo-01.state.zip"); return err })

	query := lab.Question(europe.Name, dns.TypeA).SetEdns0(1232, false)
	query.IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 1, SourceNetmask: 24, Address: net.ParseIP("127.0.100.0")}}
	e.Until(func() error {
		got, err := ns.Sample(query)
		if err == nil && !slices.Equal(got, []string{europe.Address}) {
			err = fmt.Errorf("an Irish client gets %v", got)
		}
		return err
	})
}
