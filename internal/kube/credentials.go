// Package kube is the Kubernetes client of both the server and the command line.
// Its watches know whether they still work.
//
// client-go supplies the kubeconfig rules, TLS and authentication. Its informers
// are not used: they never report a dead server, keep whole objects, and back
// off for 30 s.
package kube

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Credentials says where a cluster's credentials come from. The zero value is the
// pod's own service account.
type Credentials struct {
	File    string
	Context string
	// Secret identifies a kubeconfig that is given to Client.SetKubeconfig.
	Secret string
	// RequireTLS refuses a server whose certificate would go unchecked.
	RequireTLS bool
}

// Check reports whether the credentials can be read now. It sends nothing.
func (c Credentials) Check() error {
	config, err := (&loader{Credentials: c}).load(nil)
	if err != nil {
		return err
	}
	_, err = newConnection(config, dialTCP, func() {})
	return err
}

// loader reads credentials every second, so it parses a kubeconfig only when its text has changed.
type loader struct {
	Credentials
	text   []byte
	parsed *rest.Config
}

// load returns a configuration with every file read into it, so that a change
// in any of them shows. Its errors never quote the kubeconfig's credentials.
func (l *loader) load(fromSecret []byte) (*rest.Config, error) {
	config, err := l.restConfig(fromSecret)
	if err != nil {
		return nil, err
	}
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	if config.BearerTokenFile != "" {
		token, err := os.ReadFile(config.BearerTokenFile)
		if err != nil {
			return nil, err
		}
		config.BearerToken, config.BearerTokenFile = string(token), ""
	}
	config.BearerToken = strings.TrimSpace(strings.TrimPrefix(config.BearerToken, "\ufeff"))

	if l.RequireTLS && !VerifiesTLS(config) {
		return nil, errors.New("the kubeconfig does not verify the server's certificate: " +
			"give it an https server and its CA, or set insecure_peers")
	}
	return config, nil
}

// VerifiesTLS reports whether config checks who it talks to.
func VerifiesTLS(config *rest.Config) bool {
	return !config.Insecure && rest.IsConfigTransportTLS(*config)
}

func (l *loader) restConfig(fromSecret []byte) (*rest.Config, error) {
	switch {
	case l.Secret != "":
		return FromSecret(fromSecret)
	case l.File == "":
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a pod, so `kubeconfig FILE [CONTEXT]` is required")
		}
		return config, err
	}

	text, err := os.ReadFile(l.File)
	if err != nil {
		return nil, err
	}
	if l.parsed == nil || !bytes.Equal(text, l.text) {
		l.text = text
		l.parsed, err = l.fromFile(text)
		if err != nil {
			return nil, err
		}
	}
	return rest.CopyConfig(l.parsed), nil
}

func (c Credentials) fromFile(data []byte) (*rest.Config, error) {
	file, err := ParseKubeconfig(data, c.Context)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.File, err)
	}
	dir, err := filepath.Abs(filepath.Dir(c.File))
	if err != nil {
		return nil, err
	}
	if err := clientcmd.ResolvePaths(clientcmd.GetConfigFileReferences(file), dir); err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, "", nil, nil).ClientConfig()
}
