package object

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
)

// A policy's own health check takes the place of the operator's probes.

// admitHealthCheck checks one, and gives it its one spelling. check may be nil.
func admitHealthCheck(check *v1alpha1.HealthCheck) error {
	if check == nil {
		return nil
	}
	isHTTP := check.Protocol == v1alpha1.HTTP || check.Protocol == v1alpha1.HTTPS
	switch {
	case check.Protocol == "":
		return errors.New("it has no protocol")
	case check.Port < 0 || check.Port > math.MaxUint16:
		return fmt.Errorf("%d is not a port", check.Port)
	case isHTTP:
	case check.Protocol != v1alpha1.TCP && check.Protocol != v1alpha1.GRPC:
		return checkWord(check.Protocol, v1alpha1.TCP, v1alpha1.HTTP, v1alpha1.HTTPS, v1alpha1.GRPC)
	case check.Port == 0:
		return fmt.Errorf("%s needs a port", check.Protocol)
	case check.Path != "" || len(check.Statuses) > 0:
		return errors.New("path and statuses are only for HTTP and HTTPS")
	case check.Protocol == v1alpha1.TCP && check.Hostname != "":
		return errors.New("TCP sends no hostname")
	}
	if check.Protocol != v1alpha1.GRPC && (check.Service != "" || check.TLS) {
		return errors.New("service and tls are only for GRPC")
	}
	var hostnameErr error
	if check.Hostname != "" {
		check.Hostname = dnsutil.Canonical(check.Hostname)
		hostnameErr = checkPlainName(check.Hostname)
	}
	check.Statuses = slices.Compact(slices.Sorted(slices.Values(check.Statuses)))
	return cmp.Or(
		inField("hostname", hostnameErr),
		checkLength("path", check.Path, v1alpha1.MaxCheckText),
		checkLength("service", check.Service, v1alpha1.MaxCheckText),
		checkPath(check.Path),
		checkStatuses(check.Statuses),
	)
}

func checkPath(path string) error {
	if _, err := url.ParseRequestURI(path); path != "" && (err != nil || path[0] != '/') {
		return fmt.Errorf("%.40q is not a path, such as /health", path)
	}
	return nil
}

func checkStatuses(statuses []int) error {
	for _, status := range statuses {
		if status < 200 || status > 599 {
			return fmt.Errorf("%d is not a status from 200 to 599", status)
		}
	}
	return checkCount("statuses", len(statuses), v1alpha1.MaxStatuses)
}

// RequestFor returns the request, with no address, of the policy's own health check of a canonical host.
// There is none if the policy has no such check, or if that has no name to send for a wildcard.
func (s *PolicySpec) RequestFor(host string) (request ProbeRequest, exists bool) {
	check := s.HealthCheck
	if check == nil {
		return ProbeRequest{}, false
	}
	if check.Protocol == v1alpha1.TCP {
		return ProbeRequest{Port: check.Port, ConnectOnly: true}, true
	}
	// Nothing secret is sent, and the operator's probes accept any certificate too.
	request = ProbeRequest{Hostname: s.hostnameFor(host), Port: check.Port, Insecure: true}
	if check.Protocol == v1alpha1.GRPC {
		request.GRPC, request.HTTPS, request.Path = true, check.TLS, check.Service
	} else {
		request.HTTPS, request.Path, request.Statuses = check.Protocol == v1alpha1.HTTPS, cmp.Or(check.Path, "/"), statusesOf(check.Statuses)
		// A gateway may not match a name that comes with the usual port.
		request.Port = cmp.Or(check.Port, usualPort(request.HTTPS))
		request.DefaultPort = request.Port == usualPort(request.HTTPS)
	}
	return request, BaseName(request.Hostname) == request.Hostname
}

// hostnameFor keeps a name that is under one of the policy's wildcards for that wildcard.
// The pattern matches other hosts too, whose failures a request for that name would not show.
func (s *PolicySpec) hostnameFor(host string) string {
	name := s.HealthCheck.Hostname
	isUnder := func(wildcard string) bool { return Hosts{wildcard}.Match(name) && BaseName(wildcard) != wildcard }
	if name == "" || (slices.ContainsFunc(s.Hosts, isUnder) && !isUnder(host)) {
		return host
	}
	return name
}

// Statuses is the HTTP statuses that pass, with spaces between them. It is text so that requests can be compared.
type Statuses string

func statusesOf(listed []int) Statuses {
	if len(listed) == 0 {
		return "200 201"
	}
	return Statuses(sharedName(strings.Trim(fmt.Sprint(listed), "[]")))
}

// Passes reports whether a status does. The zero value has the operator's.
func (s Statuses) Passes(status int) bool {
	if s == "" {
		return status == http.StatusOK || status == http.StatusCreated
	}
	return slices.Contains(strings.Fields(string(s)), strconv.Itoa(status))
}
