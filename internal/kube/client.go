package kube

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// rereadInterval paces reading the credentials again. Reading by name, rather
	// than watching an inode, also follows Kubernetes' symlink swap.
	rereadInterval   = time.Second
	livenessInterval = 2 * time.Second
	// The server gives etcd 2 s to answer.
	livenessTimeout = 4 * time.Second
	requestTimeout  = 10 * time.Second
	maxReplyBytes   = 4 << 20
)

// API makes single requests to a cluster. Client is one.
type API interface {
	Do(context.Context, Request) ([]byte, error)
}

// Client talks to one cluster, with whatever its credentials are now.
type Client struct {
	// notLive is set while the server says so of itself.
	notLive atomic.Bool

	mu          sync.Mutex
	loader      loader
	fromSecret  []byte
	fingerprint [sha256.Size]byte
	session     *session
	err         error
}

// NewClient returns a client that follows its credentials until ctx ends. It
// does not fail: while the credentials are bad, each request says why.
func NewClient(ctx context.Context, credentials Credentials) *Client {
	c := &Client{loader: loader{Credentials: credentials}}
	c.reread()
	go c.follow(ctx)
	go c.followLiveness(ctx)
	return c
}

// SetKubeconfig supplies the kubeconfig of a client whose credentials are in a Secret.
func (c *Client) SetKubeconfig(data []byte) {
	c.mu.Lock()
	c.fromSecret = data
	c.mu.Unlock()
	c.reread()
}

func (c *Client) follow(ctx context.Context) {
	for pause(ctx, rereadInterval) {
		if c.loader.Secret == "" {
			c.reread()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replace(nil, errors.New("the client is closed"))
}

// followLiveness finds a server that has lost etcd. Its watches go on from its
// cache, in good order and empty. Any other failure is the watches' to find.
func (c *Client) followLiveness(ctx context.Context) {
	for pause(ctx, livenessInterval) {
		asking, cancel := context.WithTimeout(ctx, livenessTimeout)
		_, err := c.Do(asking, Request{Path: "/livez"})
		cancel()
		c.notLive.Store(HasCode(err, http.StatusInternalServerError))
	}
}

func (c *Client) reread() {
	c.mu.Lock()
	defer c.mu.Unlock()

	config, err := c.loader.load(c.fromSecret)
	if err != nil {
		c.replace(nil, err)
		return
	}
	if sum := fingerprint(config); c.session == nil || sum != c.fingerprint {
		c.fingerprint = sum
		c.replace(newSession(config))
	}
}

func (c *Client) replace(s *session, err error) {
	if c.session != nil {
		c.session.transport.CloseIdleConnections()
	}
	c.session, c.err = s, err
}

func fingerprint(c *rest.Config) [sha256.Size]byte {
	text := fmt.Appendln(nil, c.Host, c.BearerToken, c.Username, c.Password, c.Impersonate, c.Insecure, c.ServerName)
	text = fmt.Appendf(text, "%s\x00%s\x00%s", c.CAData, c.CertData, c.KeyData)
	if c.Proxy != nil {
		proxy, _ := c.Proxy(&http.Request{}) // a kubeconfig's proxy is a constant
		text = fmt.Appendln(text, proxy)
	}
	if c.ExecProvider != nil {
		text = fmt.Appendln(text, c.ExecProvider.Command, c.ExecProvider.Args, c.ExecProvider.Env)
	}
	return sha256.Sum256(text)
}

func (c *Client) current() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session, c.err
}

// TokenExpiry returns when the token in use expires, if it says.
func (c *Client) TokenExpiry() (time.Time, bool) {
	s, err := c.current()
	if err != nil {
		return time.Time{}, false
	}
	return TokenExpiry(s.token)
}

// Do makes one request and returns the reply's body.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	s, err := c.current()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := s.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxReplyBytes))
}

// pause waits for d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
