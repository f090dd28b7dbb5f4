package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// connection sends requests to one API server with one set of credentials.
type connection struct {
	server *url.URL
	token  string
	client *http.Client
	link   *link
	// hasExecPlugin is set if a program supplies the credentials.
	hasExecPlugin bool
	// closeIdle closes the TCP connections that are not in use.
	closeIdle func()
}

// newConnection returns a connection that is fit for watches. Those have to be made again whenever it calls moved.
func newConnection(config *rest.Config, dial dialFunc, moved func()) (*connection, error) {
	config.UserAgent = "coredns-activegroups"
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	link := &link{created: time.Now(), moved: moved}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         link.listenTo(dial),
		ForceAttemptHTTP2:   true,
		HTTP2:               &http2Settings,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: watchTimeout,
		MaxIdleConnsPerHost: 128,
		MaxIdleConns:        128,
		IdleConnTimeout:     10 * time.Second,
		DisableCompression:  true,
	}
	if config.Proxy != nil {
		transport.Proxy = config.Proxy
	}
	var unpacking http.RoundTripper = gzipTransport{transport}
	if config.DisableCompression {
		unpacking = transport
	}
	authenticated, err := rest.HTTPWrappersForConfig(config, unpacking)
	if err != nil {
		return nil, err
	}
	// A redirect would take the token along.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &connection{
		server:        server,
		token:         config.BearerToken,
		client:        &http.Client{Transport: authenticated, CheckRedirect: noRedirect},
		link:          link,
		closeIdle:     transport.CloseIdleConnections,
		hasExecPlugin: config.ExecProvider != nil,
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

func (r Request) isWrite() bool { return r.Method != "" && r.Method != http.MethodGet }

// kind returns the plural in a path such as /apis/GROUP/VERSION/namespaces/NAMESPACE/PLURAL/NAME, or "" if it has none.
func (r Request) kind() string {
	parts := strings.Split(strings.Trim(r.Path, "/"), "/")
	first := 3
	if parts[0] == "api" {
		first = 2
	}
	if len(parts) > first+2 && parts[first] == "namespaces" {
		first += 2
	}
	if len(parts) <= first {
		return ""
	}
	return parts[first]
}

// do returns the whole body of a successful reply.
func (c *connection) do(ctx context.Context, r Request) ([]byte, error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxReplyBytes))
}

// open returns the body of a successful reply.
func (c *connection) open(ctx context.Context, r Request) (io.ReadCloser, error) {
	target := c.server.JoinPath(r.Path)
	target.RawQuery = r.Query.Encode()
	request, err := http.NewRequestWithContext(c.link.follow(ctx), r.Method, target.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("Accept", "application/json")
	if r.Method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if r.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}

	reply, err := c.client.Do(request)
	if err != nil {
		// The idle connections took the same route, and would fail one by one.
		c.closeIdle()
		return nil, c.explainExecFailure(withoutURL(err))
	}
	c.link.hasPings.Store(reply.ProtoMajor == 2)
	if reply.StatusCode/100 == 2 {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	// If the body is cut short or is not a Status, the error has the HTTP code alone.
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 16<<10))
	var status Header
	_ = json.Unmarshal(body, &status)
	refusal := c.statusError(reply.StatusCode, status.Message)
	refusal.isShuttingDown = bytes.Contains(body, []byte("apiserver is shutting down"))
	// Other refusals are about one request, whatever header a proxy adds to them.
	if reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode >= http.StatusInternalServerError {
		refusal.retryAfter = parseRetryAfter(reply.Header.Get("Retry-After"))
	}
	return nil, refusal
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// explainExecFailure adds the likely cause to an exec plugin's failure, and returns any other error as it is.
func (c *connection) explainExecFailure(err error) error {
	// client-go gives this failure no type, and may follow it with lines of advice for users of kubectl.
	failure, isExecFailure := strings.CutPrefix(err.Error(), "getting credentials: exec: ")
	if !c.hasExecPlugin || !isExecFailure {
		return err
	}
	failure, _, _ = strings.Cut(failure, "\n")
	return fmt.Errorf("the kubeconfig's exec plugin failed: %s; the shipped image has no plugin, shell or C library, "+
		"so use a token or mount a static binary", failure)
}

// StatusError is a refusal by the API server.
type StatusError struct {
	Code    int
	Message string
	// retryAfter is how long the server has asked us to wait, or 0.
	retryAfter time.Duration
	// isShuttingDown is set if the refusal comes from one API server that is stopping, of perhaps several.
	isShuttingDown bool
}

func (c *connection) statusError(code int, message string) *StatusError {
	if c.token != "" {
		message = strings.ReplaceAll(message, c.token, "[token]")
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
