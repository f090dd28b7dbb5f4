package lab

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

const issuer = "https://kubernetes.default.svc"

// CertFile returns the path of the API server's certificate, which ends with its CA's.
func (c *Cluster) CertFile() string { return filepath.Join(c.lab.Dir, c.Name, "tls.crt") }

// KeyFile returns the path of the API server's key.
func (c *Cluster) KeyFile() string { return filepath.Join(c.lab.Dir, c.Name, "tls.key") }

func (c *Cluster) createAPI(ctx context.Context) (err error) {
	if err := c.writeAPIFiles(); err != nil {
		return err
	}
	etcd := c.lab.Etcd
	if c.lab.options.Links {
		c.Storage, err = c.lab.NewLink(etcd)
		if err != nil {
			return err
		}
		etcd = c.Storage.Address
	}
	_, port, _ := net.SplitHostPort(c.APIAddress)
	dir := filepath.Join(c.lab.Dir, c.Name)
	c.API = c.lab.NewProcess(c.Name+"-apiserver", c.lab.tools.apiserver,
		"--etcd-servers=http://"+etcd, "--etcd-prefix=/"+c.Name,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--tls-cert-file="+c.CertFile(), "--tls-private-key-file="+c.KeyFile(),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
		"--authorization-mode=RBAC", "--token-auth-file="+dir+"/tokens.csv",
		"--service-account-issuer="+issuer,
		"--service-account-key-file="+dir+"/signing.key", "--service-account-signing-key-file="+dir+"/signing.key")
	c.API.Env = thrifty()
	c.API.Command = append(c.API.Command, c.lab.options.APIFlags...)
	if c.lab.options.EventsLink {
		c.EventsStorage, err = c.lab.NewLink(c.lab.Etcd)
		if err != nil {
			return err
		}
		c.API.Command = append(c.API.Command, "--etcd-servers-overrides=/events#http://"+c.EventsStorage.Address)
	}

	c.client, err = rest.HTTPClientFor(&rest.Config{
		BearerToken: c.adminToken, TLSClientConfig: rest.TLSClientConfig{CAFile: c.CertFile()}, Timeout: time.Minute,
	})
	if err != nil {
		return err
	}
	return c.StartAPI(ctx)
}

func (c *Cluster) writeAPIFiles() (err error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	c.signingKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	signing, err := x509.MarshalECPrivateKey(c.signingKey)
	if err != nil {
		return err
	}
	c.adminToken = rand.Text()
	for name, content := range map[string][]byte{
		"tls.crt":     certificate,
		"tls.key":     key,
		"signing.key": pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: signing}),
		"tokens.csv":  []byte(c.adminToken + ",admin,admin,system:masters\n"),
	} {
		if _, err := c.lab.WriteFile(filepath.Join(c.Name, name), string(content)); err != nil {
			return err
		}
	}
	c.Kubeconfig, err = c.lab.WriteFile(c.Name+"/admin.kubeconfig", c.KubeconfigFor(c.APIAddress, c.adminToken))
	return err
}

// StartAPI starts the API server, and waits until it is ready.
func (c *Cluster) StartAPI(ctx context.Context) error {
	if err := c.API.Start(); err != nil {
		return err
	}
	return c.API.Await(ctx, func() error { return c.Call(http.MethodGet, "/readyz", nil, nil) })
}

// Open sends an administrator's request, and returns the body of a good reply.
// A PATCH is a merge patch.
func (c *Cluster) Open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.APIAddress+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	reply, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // the status is the error
	return nil, fmt.Errorf("%s: %s %s: %s: %.500s", c.Name, method, path, reply.Status, text)
}

// Call is Open with JSON each way. in and out may be nil.
func (c *Cluster) Call(method, path string, in, out any) (err error) {
	var data []byte
	if in != nil {
		data, err = json.Marshal(in)
		if err != nil {
			return err
		}
	}
	body, err := c.Open(context.Background(), method, path, data)
	if err != nil {
		return err
	}
	defer body.Close()
	if out == nil {
		_, err = io.Copy(io.Discard, body)
		return err
	}
	return json.NewDecoder(body).Decode(out)
}

// Kubectl runs kubectl as the administrator, and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.lab.tools.kubectl, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.lab.Dir, "PATH=" + os.Getenv("PATH")}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: kubectl %s: %w\n%s", c.Name, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// Requests returns how many requests the API server has served that have these labels.
func (c *Cluster) Requests(ctx context.Context, labels ...string) (float64, error) {
	body, err := c.Open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	page, err := io.ReadAll(body)
	sum, _ := SumSeries(string(page), "apiserver_request_total{", labels...) // a counter that is missing is zero
	return sum, err
}

// RecordPatches counts the patches of DNSRecords, other than of their status.
func (c *Cluster) RecordPatches(ctx context.Context) (float64, error) {
	return c.Requests(ctx, `resource="dnsrecords"`, `subresource=""`, `verb="PATCH"`)
}
