package v1alpha1

// Monitoring configures what the cache reports. /metrics on the admin port is always on.
type Monitoring struct {
	// Prometheus configures the PodMonitor and the PrometheusRule, which are made wherever
	// prometheus-operator's CRDs exist.
	// +optional
	Prometheus Prometheus `json:"prometheus,omitzero"`

	// SNMP, when present, serves Squid's SNMP tree.
	// +optional
	SNMP *SNMP `json:"snmp,omitempty"`

	// Elasticsearch, when present, posts the counters to a Logstash HTTP input.
	// +optional
	Elasticsearch *Elasticsearch `json:"elasticsearch,omitempty"`

	// AccessLog, when present, writes a line for each request to standard output.
	// +optional
	AccessLog *AccessLog `json:"accessLog,omitempty"`
}

// Prometheus configures the objects for prometheus-operator.
type Prometheus struct {
	// Disabled leaves out the PodMonitor and the PrometheusRule.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// Labels go on both objects, for a Prometheus that selects by label.
	// +optional
	Labels Labels `json:"labels,omitempty"`

	// Interval is the time between scrapes. Left out: Prometheus's own.
	// +optional
	Interval Interval `json:"interval,omitempty"`
}

// SNMP configures the SNMP agent.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.community) && has(self.communitySecretRef))",message="set community or communitySecretRef, not both"
type SNMP struct {
	// Community is what pollers must send. Left out: public.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Community string `json:"community,omitempty"`

	// CommunitySecretRef takes the community from a Secret.
	// +optional
	CommunitySecretRef *SecretKeyReference `json:"communitySecretRef,omitempty"`

	// Sources are the addresses that get an answer. Left out: loopback, the private ranges and
	// WLCG's pollers.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Sources []AddressRule `json:"sources,omitempty"`

	// Port is the Service's UDP port and, with HostPort, the node's. Left out: 3401.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// Elasticsearch configures the posting of counters.
type Elasticsearch struct {
	// URL is the collector.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://[a-z0-9_[][!-~]*$')",message="must be an http:// or https:// URL"
	// +required
	URL string `json:"url"`

	// Instance tells this cache from the site's others. Left out: metadata.name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9 ._-]*$')",message="may hold only letters, digits, spaces, dots, hyphens and underscores"
	// +optional
	Instance string `json:"instance,omitempty"`

	// Interval is the time between posts. Left out: 10s.
	// +optional
	Interval Interval `json:"interval,omitempty"`
}

// AccessLogFormat is a layout of access log lines.
// +kubebuilder:validation:Enum=JSON;FrontierSquid
type AccessLogFormat string

// The layouts.
const (
	AccessLogJSON          AccessLogFormat = "JSON"
	AccessLogFrontierSquid AccessLogFormat = "FrontierSquid"
)

// AccessLog configures access logs. They hold X-Frontier-Id, which names users.
type AccessLog struct {
	// Format is the layout of a line.
	// +kubebuilder:default=JSON
	// +optional
	Format AccessLogFormat `json:"format,omitempty"`
}
