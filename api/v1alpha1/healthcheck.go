package v1alpha1

// HealthCheck is a check that the name servers make of each of a host's addresses.
//
// +kubebuilder:validation:XValidation:rule="self.protocol in ['HTTP', 'HTTPS'] || has(self.port)",message="TCP and GRPC need a port"
// +kubebuilder:validation:XValidation:rule="self.protocol in ['HTTP', 'HTTPS'] || !(has(self.path) || has(self.statuses))",message="path and statuses are only for HTTP and HTTPS"
// +kubebuilder:validation:XValidation:rule="self.protocol == 'GRPC' || !(has(self.service) || has(self.tls))",message="service and tls are only for GRPC"
// +kubebuilder:validation:XValidation:rule="self.protocol != 'TCP' || !has(self.hostname)",message="TCP sends no hostname"
type HealthCheck struct {
	// Protocol is TCP for a connect, HTTP or HTTPS for a GET, or GRPC for the standard health service.
	// No certificate is verified.
	Protocol Protocol `json:"protocol"`

	// Port is 80 for HTTP and 443 for HTTPS by default. The other protocols need one.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int `json:"port,omitempty"`

	// Path is what HTTP and HTTPS ask for. The default is /.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/[!-~]*$`
	// +optional
	Path string `json:"path,omitempty"`

	// Hostname is the name that the request is for. It is never looked up. The default is the host's own,
	// so a wildcard host needs one. A name under a pattern of the policy is sent only for the wildcard that covers it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^([\w-]{1,63}\.)*[\w-]{1,63}\.?$')`,message="must be one host name, such as any.apps.example.com"
	// +optional
	Hostname string `json:"hostname,omitempty"`

	// Statuses are those that pass, for HTTP and HTTPS. The default is 200 and 201. No redirect is followed.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Minimum=200
	// +kubebuilder:validation:items:Maximum=599
	// +optional
	Statuses []int `json:"statuses,omitempty"`

	// Service is the one that GRPC asks about. The default is the whole server.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	// +optional
	Service string `json:"service,omitempty"`

	// TLS makes GRPC use TLS.
	// +optional
	TLS bool `json:"tls,omitempty"`
}

// Protocol is that of a health check.
//
// +kubebuilder:validation:Enum=TCP;HTTP;HTTPS;GRPC
type Protocol string

// The values of Protocol.
const (
	TCP   Protocol = "TCP"
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
	GRPC  Protocol = "GRPC"
)

// These limits are in the markers above too.
const (
	MaxStatuses  = 32
	MaxCheckText = 1024
)
