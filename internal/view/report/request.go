package report

import (
	"net"
	"strconv"
	"strings"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/dnsutil"
	"example.com/coredns-activegroups/internal/object"
)

// Request is how an address is checked. It has all that the command line needs to make the same request.
type Request struct {
	Address  string            `json:"address"`
	Port     int               `json:"port"`
	Protocol v1alpha1.Protocol `json:"protocol"`
	// HasQuery is set if Path lacks the query that the check has.
	HasQuery bool `json:"hasQuery,omitempty"`
	// The rest is as in object.ProbeRequest.
	Hostname    string          `json:"hostname,omitempty"`
	Path        string          `json:"path,omitempty"`
	Statuses    object.Statuses `json:"statuses,omitempty"`
	TLS         bool            `json:"tls,omitempty"`
	Insecure    bool            `json:"insecure,omitempty"`
	DefaultPort bool            `json:"defaultPort,omitempty"`
}

// RequestOf describes a request.
func RequestOf(r object.ProbeRequest) Request {
	request := Request{Address: dnsutil.Display(r.Address), Port: r.Port, Protocol: v1alpha1.TCP}
	if r.ConnectOnly {
		return request
	}
	request.Hostname, request.Statuses = dnsutil.Display(r.Hostname), r.Statuses
	// A query may hold a key, and the status page is open to more people than the probe is.
	request.Path, _, request.HasQuery = strings.Cut(r.Path, "?")
	request.TLS, request.Insecure, request.DefaultPort = r.HTTPS, r.Insecure, r.DefaultPort
	switch {
	case r.GRPC:
		request.Protocol = v1alpha1.GRPC
	case r.HTTPS:
		request.Protocol = v1alpha1.HTTPS
	default:
		request.Protocol = v1alpha1.HTTP
	}
	return request
}

// To returns the request as it is made to an address.
func (r Request) To(address string) object.ProbeRequest {
	return object.ProbeRequest{
		Address: address, Port: r.Port, Hostname: r.Hostname, Path: r.Path, Statuses: r.Statuses,
		HTTPS: r.TLS, GRPC: r.Protocol == v1alpha1.GRPC, ConnectOnly: r.Protocol == v1alpha1.TCP,
		Insecure: r.Insecure, DefaultPort: r.DefaultPort,
	}
}

// String leaves out the address.
func (r Request) String() string {
	if r.Protocol == v1alpha1.TCP {
		return "a connect to port " + strconv.Itoa(r.Port)
	}
	return strings.TrimSpace(string(r.Protocol) + " " + net.JoinHostPort(r.Hostname, strconv.Itoa(r.Port)) + " " + r.Path)
}
