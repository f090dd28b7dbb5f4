package wapi

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	cookieName     = "ibapauth"
	requestTimeout = 15 * time.Second
)

// credentials are the files of a mounted Secret.
type credentials struct {
	username, password string
	// ca replaces the system's authorities if hasCA is set.
	ca    string
	hasCA bool
}

func readCredentials(dir string) (credentials, error) {
	username, err := readLine(filepath.Join(dir, "username"))
	if err != nil {
		return credentials{}, err
	}
	password, err := readLine(filepath.Join(dir, "password"))
	if err != nil {
		return credentials{}, err
	}
	ca, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return credentials{}, err
	}
	return credentials{username, password, string(ca), err == nil}, nil
}

// readLine reads a file of one line, without the byte order mark and line ending that editors and `echo` add.
func readLine(path string) (string, error) {
	data, err := os.ReadFile(path)
	line := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if err == nil && line == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return line, err
}

// session is one set of credentials, with its connections and its cookie.
type session struct {
	credentials
	client *http.Client
	cookie *http.Cookie
}

// refreshSession starts a new session if the credential files have changed.
// While they are bad it fails, rather than go on with the old credentials.
func (c *Client) refreshSession() error {
	current, err := readCredentials(c.credentials)
	if err != nil {
		return fmt.Errorf("credentials: %w", err)
	}
	if c.session != nil && c.session.credentials == current {
		return nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, CipherSuites: cipherSuites()}
	if current.hasCA {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(current.ca)) {
			return fmt.Errorf("credentials: %s holds no PEM certificate", filepath.Join(c.credentials, "ca.crt"))
		}
	}
	c.Close()
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: config,
		IdleConnTimeout: 10 * time.Second,
	}
	c.session = &session{credentials: current, client: &http.Client{
		Timeout:   requestTimeout,
		Transport: transport,
		// A redirect would take the credentials along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return nil
}

// authenticate prefers the cookie, because the grid logs each use of the password as a login.
func (s *session) authenticate(r *http.Request) {
	if s.cookie != nil {
		r.AddCookie(s.cookie)
	} else {
		r.SetBasicAuth(s.username, s.password)
	}
}

func (s *session) keepCookie(reply *http.Response) {
	for _, cookie := range reply.Cookies() {
		if cookie.Name == cookieName && cookie.Value != "" {
			s.cookie = cookie
		}
	}
	if reply.StatusCode == http.StatusUnauthorized {
		s.cookie = nil
	}
}

// redact removes the credentials from a reply, which may echo the request.
func (s *session) redact(text string) string {
	secrets := []string{base64.StdEncoding.EncodeToString([]byte(s.username + ":" + s.password)), s.password}
	if s.cookie != nil {
		secrets = append(secrets, s.cookie.Value)
	}
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}

// cipherSuites adds RSA key exchange to Go's usual ones. Grids from before TLS 1.3 offer only that and DHE, which Go lacks.
// Go puts these last whatever the order here, so a newer grid keeps its forward secrecy.
func cipherSuites() []uint16 {
	ids := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return ids
}
