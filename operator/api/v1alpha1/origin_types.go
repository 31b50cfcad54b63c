package v1alpha1

// OriginURL is a server's scheme, host, optional port and optional path.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://([a-z0-9_][a-z0-9_.-]*|[[][0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[a-z0-9_~@][a-z0-9_~@:+=.-]*)*/?$')",message="must be http:// or https://, a host, an optional port and an optional path with no query, such as http://s1.example.org:8000, http://[2001:db8::1]:8000 or https://s3.example.org/bucket"
type OriginURL string

// CVMFS configures the caching of CVMFS repositories.
type CVMFS struct {
	// Origins are the Stratum 1s, tried in this order. Left out: the public ones, fastest first.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Origins []CVMFSOrigin `json:"origins,omitempty"`

	// Presets adds the public Stratum 1s after origins. Left out: true only if there are no origins.
	// +optional
	Presets *bool `json:"presets,omitempty"`

	// ReadAhead fetches, on a miss, the file's next chunks and its small siblings. Left out: true.
	// +optional
	ReadAhead *bool `json:"readAhead,omitempty"`
}

// CVMFSOrigin is a Stratum 1.
type CVMFSOrigin struct {
	// URL is the server. Its path is the directory that holds the repositories, or a repository's
	// own path with @fqrn@ or @org@ in it, as in CVMFS_SERVER_URL. With no path: /cvmfs.
	// +required
	URL OriginURL `json:"url"`

	// Repositories limits this origin to the repositories that match. Left out: all.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Repositories []NamePattern `json:"repositories,omitempty"`
}

// Frontier configures the caching of Frontier queries.
type Frontier struct {
	// Origins are the Frontier servers, tried in this order. Left out: those of ATLAS and CMS.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Origins []FrontierOrigin `json:"origins,omitempty"`

	// Presets adds the servers of ATLAS and CMS after origins. Left out: true only if there are no origins.
	// +optional
	Presets *bool `json:"presets,omitempty"`
}

// FrontierOrigin is a Frontier server, or a cache in front of one.
type FrontierOrigin struct {
	// URL is the server, and the path above its servlets if it has one.
	// +required
	URL OriginURL `json:"url"`

	// Servlets limits this origin to the servlets that match. Left out: all.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Servlets []NamePattern `json:"servlets,omitempty"`
}

// Upstream says how origins are reached.
type Upstream struct {
	// Proxy is a parent HTTP proxy that carries every request, for sites with no direct way out.
	// +optional
	Proxy ServerURL `json:"proxy,omitempty"`

	// CABundle holds PEM certificates that are trusted for HTTPS, besides the system's.
	// +kubebuilder:validation:MaxLength=262144
	// +kubebuilder:validation:XValidation:rule="self.matches('-----BEGIN CERTIFICATE-----')",message="must hold the PEM certificates themselves, not a file name"
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// Timeout is how long a CVMFS or Frontier server or a destination may be silent before a fetch
	// fails. A fetch continues after its client has disconnected. Left out: 2m.
	// +optional
	Timeout Interval `json:"timeout,omitempty"`
}
