package kube

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// rereadInterval paces reading the credentials again. Reading by name, rather
	// than watching an inode, also follows Kubernetes' symlink swap.
	rereadInterval = time.Second
	requestTimeout = 10 * time.Second
	maxReplyBytes  = 4 << 20
)

// API makes single requests to a cluster. Client and ConfigClient implement it.
type API interface {
	Do(context.Context, Request) ([]byte, error)
}

// Client talks to one cluster, with whatever its credentials are now.
type Client struct {
	dial      dialFunc
	room      *Room
	heartbeat heartbeat
	throttle  throttle
	backoffLimits
	// restart has every watch made again at once: the credentials have changed, or the server is back, or may be another.
	restart broadcast
	// answers counts the lists and watches that the API server has accepted.
	answers atomic.Uint64

	mu            sync.Mutex
	loader        loader
	kindThrottles map[string]*throttle
	fromSecret    []byte
	fingerprint   [sha256.Size]byte
	conn          *connection
	err           error
}

// NewClient returns a client that follows its credentials until ctx ends. It
// does not fail: while the credentials are bad, each request says why.
// room is for the objects of its watches, and may be nil.
func NewClient(ctx context.Context, credentials Credentials, room *Room) *Client {
	c := newClient(ctx, credentials, dialTCP)
	c.room = room
	return c
}

func newClient(ctx context.Context, credentials Credentials, dial dialFunc) *Client {
	c := &Client{dial: dial, loader: loader{Credentials: credentials}, kindThrottles: map[string]*throttle{}}
	c.heartbeat = heartbeat{client: c, hurried: make(chan struct{}, 1), followers: map[*func(Health)]struct{}{}}
	c.reread()
	go c.followCredentials(ctx)
	go c.heartbeat.pollLivez(ctx)
	go c.heartbeat.followPings(ctx)
	return c
}

// SetKubeconfig supplies the kubeconfig of a client whose credentials are in a Secret.
func (c *Client) SetKubeconfig(data []byte) {
	c.mu.Lock()
	c.fromSecret = data
	c.mu.Unlock()
	c.reread()
}

func (c *Client) followCredentials(ctx context.Context) {
	for pause(ctx, rereadInterval) {
		if c.loader.Secret == "" {
			c.reread()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replace(nil, errors.New("the client is closed"))
}

func (c *Client) reread() {
	c.mu.Lock()
	defer c.mu.Unlock()

	config, err := c.loader.load(c.fromSecret)
	if err != nil {
		c.replace(nil, err)
		return
	}
	sum := fingerprint(config)
	if c.conn == nil || sum != c.fingerprint {
		c.fingerprint = sum
		c.replace(newConnection(config, c.dial, c.restart.send))
	}
}

func (c *Client) replace(conn *connection, err error) {
	if c.conn != nil {
		c.conn.closeIdle()
	}
	if c.conn != conn {
		c.restart.send()
	}
	c.conn = conn
	c.err = err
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

func (c *Client) current() (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn, c.err
}

// TokenClaims returns what the token in use says of itself.
func (c *Client) TokenClaims() TokenClaims {
	conn, err := c.current()
	if err != nil {
		return TokenClaims{}
	}
	return ReadTokenClaims(conn.token)
}

// Do makes one request and returns the reply's body. If the server has asked for a pause, it waits for
// the end. If there is no time for that, it sends nothing, and fails at once.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	conn, err := c.current()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	ofKind := c.throttleOf(r.kind())
	for _, t := range []*throttle{&c.throttle, ofKind} {
		left, cause := t.remaining()
		if cause != nil && (left >= time.Until(deadline) || !t.wait(ctx)) {
			return nil, fmt.Errorf("%w: %s", errPaused, cause.Error())
		}
	}

	body, err := conn.do(ctx, r)
	ofKind.note(r, err)
	if err == nil && r.isWrite() {
		c.heartbeat.noteWrite()
	}
	return body, err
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
