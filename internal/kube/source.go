// Package kube watches Kubernetes objects and knows whether it still can.
//
// client-go supplies the kubeconfig rules, TLS and authentication. Its informers
// are not used: they never report a dead server, keep whole objects, and back
// off for 30 s.
package kube

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Source says where a cluster's credentials come from. The zero value is the
// pod's own service account.
type Source struct {
	File    string
	Context string
	// Secret identifies a kubeconfig that is given to Client.SetKubeconfig.
	Secret string
	// RequireTLS refuses a server whose certificate would go unchecked.
	RequireTLS bool
}

// Check reports whether the credentials can be read now. It sends nothing.
func (s Source) Check() error {
	config, err := s.load(nil)
	if err != nil {
		return err
	}
	_, err = newSession(config)
	return err
}

// load returns a configuration with every file read into it, so that a change
// in any of them shows. Its errors never quote the kubeconfig's credentials.
func (s Source) load(fromSecret []byte) (*rest.Config, error) {
	config, err := s.restConfig(fromSecret)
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

	if s.RequireTLS && !VerifiesTLS(config) {
		return nil, errors.New("the kubeconfig does not verify the server's certificate: give it an https server and its CA, or set insecure_peers")
	}
	return config, nil
}

// VerifiesTLS reports whether config checks who it talks to.
func VerifiesTLS(config *rest.Config) bool {
	return !config.Insecure && rest.IsConfigTransportTLS(*config)
}

func (s Source) restConfig(fromSecret []byte) (*rest.Config, error) {
	switch {
	case s.Secret != "":
		return FromSecret(fromSecret)
	case s.File == "":
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a pod, so `kubeconfig FILE [CONTEXT]` is required")
		}
		return config, err
	}

	data, err := os.ReadFile(s.File)
	if err != nil {
		return nil, err
	}
	file, err := ParseKubeconfig(data, s.Context)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.File, err)
	}
	dir, err := filepath.Abs(filepath.Dir(s.File))
	if err != nil {
		return nil, err
	}
	if err := clientcmd.ResolvePaths(clientcmd.GetConfigFileReferences(file), dir); err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, "", nil, nil).ClientConfig()
}

// FromSecret reads a kubeconfig that came from a Secret. Whoever can write that
// Secret must not get to run commands here, or to send our files elsewhere.
func FromSecret(data []byte) (*rest.Config, error) {
	file, err := ParseKubeconfig(data, "")
	if err != nil {
		return nil, err
	}
	for _, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, errors.New("a kubeconfig from a Secret may not run a command (exec, auth-provider)")
		}
	}
	for _, path := range clientcmd.GetConfigFileReferences(file) {
		if *path != "" {
			return nil, errors.New("a kubeconfig from a Secret may not name a local file: embed the token, certificate or CA")
		}
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, "", nil, nil).ClientConfig()
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+)`)

// ParseKubeconfig returns the kubeconfig cut down to one context.
func ParseKubeconfig(data []byte, context string) (*clientcmdapi.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		// The parser's own message can quote the file, token included.
		if line := yamlLine.FindStringSubmatch(err.Error()); line != nil {
			return nil, fmt.Errorf("not a kubeconfig: bad YAML at %s", line[1])
		}
		return nil, errors.New("not a kubeconfig: a field has the wrong type, or bad base64")
	}
	if len(file.Contexts) == 0 {
		return nil, errors.New("the kubeconfig has no context")
	}
	file.CurrentContext = cmp.Or(context, file.CurrentContext)
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		for only := range file.Contexts {
			file.CurrentContext = only
		}
	}
	if file.CurrentContext == "" {
		return nil, errors.New("the kubeconfig has several contexts and no current-context: name one")
	}
	if file.Contexts[file.CurrentContext] == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q", file.CurrentContext)
	}
	if err := clientcmdapi.MinifyConfig(file); err != nil {
		return nil, err
	}
	for _, cluster := range file.Clusters {
		// client-go would quote these URLs, and they can hold a password.
		if !isURL(cluster.Server, "http", "https") {
			return nil, errors.New("the kubeconfig's server is not an http or https URL")
		}
		if cluster.ProxyURL != "" && !isURL(cluster.ProxyURL, "http", "https", "socks5") {
			return nil, errors.New("the kubeconfig's proxy-url is not an http, https or socks5 URL")
		}
	}
	return file, nil
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}
