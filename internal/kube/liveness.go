package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

const (
	livenessInterval = 2 * time.Second
	// livenessTimeout outlasts the time that an API server gives etcd to answer: 2 s by default, and 9 s on OpenShift.
	// It waits that long for each of its etcds in turn, and this allows for three.
	livenessTimeout = 30 * time.Second
)

// pollLiveness detects an API server that has lost etcd. Such a server still serves
// watches from its cache, without errors and without changes, so they cannot detect it.
func (c *Client) pollLiveness(ctx context.Context) {
	for pause(ctx, livenessInterval) {
		c.notLive.Store(c.saysNotLive(ctx))
	}
}

// saysNotLive is false if the server does not answer at all. The watches find that out sooner.
func (c *Client) saysNotLive(ctx context.Context) bool {
	conn, err := c.current()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, livenessTimeout)
	defer cancel()
	_, err = conn.do(ctx, Request{Path: "/livez"})
	refusal, refused := errors.AsType[*StatusError](err)
	return refused && refusal.Code == http.StatusInternalServerError && !onlyOtherEtcdFails(refusal.body)
}

// onlyOtherEtcdFails reads the list of checks in a failed /livez. An etcd from
// --etcd-servers-overrides holds Events, as a rule, and can hold no custom resource.
func onlyOtherEtcdFails(body string) bool {
	failed := strings.Count(body, "[-]")
	return failed > 0 && failed == strings.Count(body, "[-]etcd-override")
}
