package v1alpha1

// HTTP configures the gateway.
type HTTP struct {
	// Routes are chosen by host, then by the longest path prefix.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +listType=atomic
	// +required
	Routes []Route `json:"routes"`

	// TrustedProxies are the addresses or CIDR ranges of proxies in front of the gateway, such as an ingress.
	// Their X-Forwarded-For and X-Forwarded-Proto give the client's address and scheme. "!" is not accepted.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^[^!]`
	// +listType=atomic
	// +optional
	TrustedProxies []AddressRule `json:"trustedProxies,omitempty"`
}

// Route sends the requests for a host and a path prefix to its origins.
type Route struct {
	// The fields below have patterns in place of CEL rules, whose budget does not cover 5,000 routes.

	// Host is a host name, or "*." and a domain for every name below it. It has no port.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^([*][.])?[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*[.]?$`
	// +required
	Host string `json:"host"`

	// PathPrefix is matched by whole segments: /api takes /api and /api/v1, but not /apis. Origins
	// get the whole path. Left out: /.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^(/[.]*[A-Za-z0-9_~:@+,=-][A-Za-z0-9_~:@+,=.-]*)*/?$`
	// +optional
	PathPrefix string `json:"pathPrefix,omitempty"`

	// Origins are the servers, tried in this order.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +required
	Origins []RouteOrigin `json:"origins"`

	// Timeout is how long an origin may take to begin its answer, at most 10m. Left out: 60s.
	// +optional
	Timeout RouteDuration `json:"timeout,omitempty"`

	// Auth, when present, lets in only the requests whose token a service accepts.
	// +optional
	Auth *Auth `json:"auth,omitempty"`
}

// RouteOrigin is a web server.
type RouteOrigin struct {
	// URL is http:// or https://, a host and an optional port, with no path.
	// +kubebuilder:validation:MaxLength=280
	// +kubebuilder:validation:Pattern=`^https?://([A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?/?$`
	// +required
	URL string `json:"url"`
}

// Auth configures a route's token check.
type Auth struct {
	// URL gets a GET with the client's Authorization header, and nothing else of the request. 2xx lets
	// the request in, 401 and 403 go to the client, and anything else becomes 502.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://([A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?([/?][!$-~]*)?$`
	// +required
	URL string `json:"url"`

	// CopyHeaders are copied from the service's answer to the request, in place of the client's own.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z][A-Za-z0-9_-]*$`
	// +listType=atomic
	// +optional
	CopyHeaders []string `json:"copyHeaders,omitempty"`

	// CacheFor is how long a verdict is kept, and so how long a revoked token may still work. With 0s
	// every request is checked. Left out: 30s.
	// +optional
	CacheFor RouteDuration `json:"cacheFor,omitempty"`
}

// RouteDuration is a length of time, such as 500ms, 30s or 1m30s.
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$`
type RouteDuration string

// TLS configures HTTPS for clients.
type TLS struct {
	// Certificates are Secrets of type kubernetes.io/tls, chosen by the name that a client asks for.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +required
	Certificates []SecretReference `json:"certificates"`

	// Port is the Service's HTTPS port and, with HostPort, the node's. Left out: 8443.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}
