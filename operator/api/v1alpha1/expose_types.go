package v1alpha1

// ExposeType is a way in for clients.
// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer;HostPort
type ExposeType string

// The ways in.
const (
	ExposeClusterIP    ExposeType = "ClusterIP"
	ExposeNodePort     ExposeType = "NodePort"
	ExposeLoadBalancer ExposeType = "LoadBalancer"
	ExposeHostPort     ExposeType = "HostPort"
)

// Expose says how clients reach the cache. The admin port is never exposed.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodePort) || self.type in ['NodePort', 'LoadBalancer']",fieldPath=".nodePort",message="needs type NodePort or LoadBalancer"
// +kubebuilder:validation:XValidation:rule="!has(self.proxyProtocol) || self.type != 'ClusterIP'",fieldPath=".proxyProtocol",message="needs type NodePort, LoadBalancer or HostPort"
type Expose struct {
	// Type is the way in. All but ClusterIP need access.clients. LoadBalancer also limits the
	// Service's loadBalancerSourceRanges to the addresses that the cache admits.
	// +kubebuilder:default=ClusterIP
	// +optional
	Type ExposeType `json:"type,omitempty"`

	// Port is the Service's port and, with HostPort, the node's. Left out: 6081.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// NodePort fixes the port on the nodes. Left out: Kubernetes picks one.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	NodePort int32 `json:"nodePort,omitempty"`

	// Annotations go on the clients' Service, for a load balancer's controller to read.
	// +optional
	Annotations Annotations `json:"annotations,omitempty"`

	// ProxyProtocol, when present, makes the exposed port expect the PROXY protocol, by which a
	// load balancer passes on each client's address.
	// +optional
	ProxyProtocol *ProxyProtocol `json:"proxyProtocol,omitempty"`
}

// ProxyProtocol says whose word is taken for a client's address.
type ProxyProtocol struct {
	// From are the load balancers' addresses. All others get 403.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +required
	From []AddressRule `json:"from"`
}

// NetworkPolicy configures the pods' NetworkPolicy.
type NetworkPolicy struct {
	// MonitoringNamespaces are the namespaces that may reach the admin port, besides the cache's
	// own and the operator's. Left out: all.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MonitoringNamespaces []ObjectName `json:"monitoringNamespaces,omitempty"`
}
