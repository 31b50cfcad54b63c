package v1alpha1

// Access says who may use the cache, and whom it may contact.
type Access struct {
	// Clients are the addresses that are served; all others get 403. Left out, which only
	// expose.type ClusterIP allows: loopback and the private ranges.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Clients []AddressRule `json:"clients,omitempty"`

	// Deny are the addresses that get 403, even if an entry of clients holds them.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Deny []AddressRange `json:"deny,omitempty"`

	// Destinations are further hosts that the cache contacts when a client's request names them.
	// They may not resolve to a loopback or link-local address.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Destinations []HostPattern `json:"destinations,omitempty"`
}
