// Package wapi is a client for the few calls of Infoblox's WAPI that switch DTC
// servers. The vendor's client cannot call functions, and repeats writes blindly.
package wapi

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
	"regexp"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const (
	readAttempts  = 3
	readPause     = 250 * time.Millisecond
	maxReplyBytes = 16 << 20
)

var apiPath = regexp.MustCompile(`/wapi/v\d+(\.\d+)*/?$`)

// ParseURL checks a grid's address. Its errors leave the text out, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, errors.New("it is not a URL")
	case base.User != nil:
		return nil, errors.New("the URL may not hold a user or password")
	case base.Scheme != "https" || base.Hostname() == "":
		return nil, errors.New("the URL has to start with https:// and a host")
	case !apiPath.MatchString(base.Path) || base.RawQuery != "":
		return nil, errors.New("the URL has to end with the WAPI version, such as /wapi/v2.13.1")
	}
	return base, nil
}

// Client talks to one grid. It is for one goroutine.
type Client struct {
	base        *url.URL
	credentials string
	limit       *rate.Limiter
	count       func(error)
	session     *session
}

// NewClient returns a client that reads its credentials from a directory before
// each request, and tells count the result of each.
func NewClient(base *url.URL, credentials string, perSecond int, count func(error)) *Client {
	return &Client{base: base, credentials: credentials, limit: rate.NewLimiter(rate.Limit(perSecond), 1), count: count}
}

// Close drops the client's connections. It may be used again.
func (c *Client) Close() {
	if c.session != nil {
		c.session.client.CloseIdleConnections()
	}
}

// Refusal is an error reply from the grid.
type Refusal struct {
	Code int
	Text string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the grid replied %d %s: %.300q", r.Code, http.StatusText(r.Code), r.Text)
}

var errNoReply = errors.New("no reply from the grid")

// Temporary reports whether the same request may succeed later. If it was a
// write, it may also have taken effect.
func Temporary(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code > http.StatusNotImplemented
	}
	return errors.Is(err, errNoReply)
}

type request struct {
	object string
	query  url.Values
	// body makes the request a POST.
	body []byte
}

// read makes a request that changes nothing, and repeats it after a temporary error.
func read[Reply any](ctx context.Context, c *Client, r request) (Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := call[Reply](ctx, c, r)
		if !Temporary(err) || attempt == readAttempts {
			return reply, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(attempt) * readPause):
		}
	}
}

func call[Reply any](ctx context.Context, c *Client, r request) (reply Reply, err error) {
	if err := c.refreshSession(); err != nil {
		return reply, err
	}
	hadCookie := c.session.cookie != nil
	body, err := c.send(ctx, r)
	if hadCookie && c.session.cookie == nil {
		// The grid refused the cookie, so the request had no effect. Send it again with the password.
		body, err = c.send(ctx, r)
	}
	if err == nil && json.Unmarshal(body, &reply) != nil {
		err = fmt.Errorf("the grid's reply is not the JSON that was expected: %.100q", c.session.redact(string(body)))
	}
	return reply, err
}

func (c *Client) send(ctx context.Context, r request) (body []byte, err error) {
	if err := c.limit.Wait(ctx); err != nil {
		return nil, err
	}
	defer func() { c.count(err) }()

	target := c.base.JoinPath(r.object)
	target.RawQuery = r.query.Encode()
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
	}
	outgoing, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	c.session.authenticate(outgoing)

	reply, err := c.session.client.Do(outgoing)
	if err == nil {
		defer reply.Body.Close()
		body, err = io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	}
	if err != nil {
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err
		}
		return nil, fmt.Errorf("%w: %w", errNoReply, err)
	}
	if reply.StatusCode/100 != 2 {
		var detail struct{ Text, Error string }
		_ = json.Unmarshal(body, &detail) // a proxy's errors are not JSON
		text := strings.TrimSpace(cmp.Or(detail.Text, detail.Error, string(body)))
		err = &Refusal{Code: reply.StatusCode, Text: c.session.redact(text)}
	}
	c.session.keepCookie(reply)
	return body, err
}
