package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const dialTimeout = 2 * time.Second

// session is one set of credentials and the connections made with them.
type session struct {
	server    *url.URL
	token     string
	client    *http.Client
	transport *http.Transport
}

func newSession(config *rest.Config) (*session, error) {
	config.UserAgent = "coredns-activegroups"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	// HTTP/1.1 gives each watch its own connection, so abandoning a silent
	// watch also abandons the link it hung on.
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: watchPatience,
		MaxIdleConnsPerHost: 128,
		MaxIdleConns:        128,
		IdleConnTimeout:     10 * time.Second,
		DisableCompression:  config.DisableCompression,
	}
	if config.Proxy != nil {
		transport.Proxy = config.Proxy
	}
	authenticated, err := rest.HTTPWrappersForConfig(config, transport)
	if err != nil {
		return nil, err
	}
	// A redirect would take the token along.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &session{
		server:    server,
		token:     config.BearerToken,
		client:    &http.Client{Transport: authenticated, CheckRedirect: noRedirect},
		transport: transport,
	}, nil
}

// Request is one call to the API.
type Request struct {
	// Method defaults to GET.
	Method string
	Path   string
	Query  url.Values
	// Body is JSON; for PATCH, a merge patch.
	Body []byte
}

// open returns the body of a successful reply.
func (s *session) open(ctx context.Context, r Request) (io.ReadCloser, error) {
	target := s.server.JoinPath(r.Path)
	target.RawQuery = r.Query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Accept", "application/json")
	if r.Method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}

	reply, err := s.client.Do(request)
	if err != nil {
		// The idle connections took the same route, and would fail one by one.
		s.transport.CloseIdleConnections()
		return nil, withoutURL(err)
	}
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	var status Header
	// A body that is no Status leaves the code to speak for itself.
	_ = json.NewDecoder(io.LimitReader(reply.Body, 16<<10)).Decode(&status)
	return nil, s.statusError(reply.StatusCode, status.Message)
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// StatusError is a refusal by the API server.
type StatusError struct {
	Code    int
	Message string
}

func (s *session) statusError(code int, message string) error {
	if s.token != "" {
		message = strings.ReplaceAll(message, s.token, "[token]")
	}
	return &StatusError{Code: code, Message: message}
}

func (e *StatusError) Error() string {
	text := http.StatusText(e.Code)
	if cmp.Or(e.Message, text) == text {
		return fmt.Sprintf("%d %s", e.Code, text)
	}
	return fmt.Sprintf("%d %s: %.300q", e.Code, text, strings.ReplaceAll(e.Message, `"`, "'"))
}

// HasCode reports whether err is a refusal with that HTTP status.
func HasCode(err error, code int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Code == code
}

// TokenExpiry returns when a JWT says that it expires. It verifies nothing.
func TokenExpiry(token string) (expiry time.Time, ok bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}, false
	}
	var claims struct {
		Expiry int64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expiry == 0 {
		return time.Time{}, false
	}
	return time.Unix(claims.Expiry, 0), true
}
