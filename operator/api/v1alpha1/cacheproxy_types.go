package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CacheProxy is a site's cache for CVMFS, Frontier or both, or else a gateway to its web services.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=cpx
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Serves",type=string,JSONPath=`.status.serves`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Status",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')",message="metadata.name also names Services, so it must start with a letter and have at most 52 lower-case letters, digits and hyphens"
type CacheProxy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the cache that is wanted.
	// +required
	Spec CacheProxySpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	Status CacheProxyStatus `json:"status,omitzero"`
}

// CacheProxyList is a list of CacheProxy objects.
//
// +kubebuilder:object:root=true
type CacheProxyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []CacheProxy `json:"items"`
}

// CacheProxySpec describes a cache. `cvmfs: {}` is a whole spec.
//
// +kubebuilder:validation:XValidation:rule="has(self.cvmfs) || has(self.frontier) || has(self.http)",message="set cvmfs, frontier or both, or else http; write `cvmfs: {}` for the public Stratum 1s"
// +kubebuilder:validation:XValidation:rule="!has(self.http) || !(has(self.cvmfs) || has(self.frontier))",fieldPath=".http",message="a CacheProxy is a gateway or a site cache, never both: remove cvmfs and frontier, or http"
// +kubebuilder:validation:XValidation:rule="has(self.cvmfs) || !self.?storage.?disk.hasValue()",fieldPath=".storage.disk",message="holds only CVMFS objects, so it needs cvmfs"
// +kubebuilder:validation:XValidation:rule="!has(self.http) || !self.?access.?destinations.hasValue()",fieldPath=".access.destinations",message="a gateway contacts only its routes' origins"
// +kubebuilder:validation:XValidation:rule="self.engine == 'Varnish' || !(self.?varnish.?vcl.hasValue() || self.?varnish.?parameters.hasValue())",fieldPath=".varnish",message="needs engine Varnish: Squid has no VCL and none of these parameters"
// +kubebuilder:validation:XValidation:rule="self.engine == 'Varnish' || !self.?storage.?transient.hasValue()",fieldPath=".storage.transient",message="needs engine Varnish: Squid has no such store"
// +kubebuilder:validation:XValidation:rule="self.engine == 'Varnish' || !has(self.http)",fieldPath=".http",message="needs engine Varnish: the gateway's token checks are written in VCL"
// +kubebuilder:validation:XValidation:rule="self.engine == 'Varnish' || !has(self.tls)",fieldPath=".tls",message="needs engine Varnish: Squid cannot take TLS clients over a Unix socket"
// +kubebuilder:validation:XValidation:rule="!has(self.expose) || self.expose.type == 'ClusterIP' || (has(self.access) && has(self.access.clients))",fieldPath=".access.clients",reason="FieldValueRequired",message="a cache that is exposed outside the cluster must list its clients"
// +kubebuilder:validation:XValidation:rule="!self.?resources.?limits.?memory.hasValue() || (type(self.resources.limits.memory) == string ? quantity(self.resources.limits.memory).asApproximateFloat() : double(self.resources.limits.memory)) >= 1.3 * (has(self.storage) && has(self.storage.memory) ? (type(self.storage.memory) == string ? quantity(self.storage.memory).asApproximateFloat() : double(self.storage.memory)) : 67108864.0) + (has(self.storage) && has(self.storage.transient) ? (type(self.storage.transient) == string ? quantity(self.storage.transient).asApproximateFloat() : double(self.storage.transient)) : 0.0) + 167772160.0",fieldPath=".resources.limits.memory",messageExpression="'too small for storage.memory (64Mi at the least): the limit must be at least %dMi'.format([int((1.3 * (has(self.storage) && has(self.storage.memory) ? (type(self.storage.memory) == string ? quantity(self.storage.memory).asApproximateFloat() : double(self.storage.memory)) : 67108864.0) + (has(self.storage) && has(self.storage.transient) ? (type(self.storage.transient) == string ? quantity(self.storage.transient).asApproximateFloat() : double(self.storage.transient)) : 0.0) + 167772160.0 + 1048575.0) / 1048576.0)])"
// +kubebuilder:validation:XValidation:rule="!self.?resources.?requests.?memory.hasValue() || (self.?resources.?limits.?memory.hasValue() ? (type(self.resources.requests.memory) == string ? quantity(self.resources.requests.memory).asApproximateFloat() : double(self.resources.requests.memory)) <= (type(self.resources.limits.memory) == string ? quantity(self.resources.limits.memory).asApproximateFloat() : double(self.resources.limits.memory)) : self.?storage.?memory.hasValue() || (type(self.resources.requests.memory) == string ? quantity(self.resources.requests.memory).asApproximateFloat() : double(self.resources.requests.memory)) <= 1073741824.0)",fieldPath=".resources.requests.memory",message="must not be over resources.limits.memory, which is 1Gi if neither it nor storage.memory is set"
// +kubebuilder:validation:XValidation:rule="!self.?storage.?transient.hasValue() || has(self.storage.memory) || self.?resources.?limits.?memory.hasValue()",fieldPath=".storage.transient",message="needs storage.memory or resources.limits.memory"
// +kubebuilder:validation:XValidation:rule="!self.?storage.?disk.?existingClaim.hasValue() || self.replicas <= 1",fieldPath=".replicas",message="storage.disk.existingClaim serves one replica: use claimPerReplica for more"
type CacheProxySpec struct {
	// Engine is the program that serves clients.
	// +kubebuilder:default=Varnish
	// +optional
	Engine Engine `json:"engine,omitempty"`

	// Replicas is the number of cache pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=64
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Suspend makes the operator leave this cache's objects as they are. The pods keep serving.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Site is the grid site's name, as monitoring reports it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9 ._-]*$')",message="may hold only letters, digits, spaces, dots, hyphens and underscores"
	// +optional
	Site string `json:"site,omitempty"`

	// CVMFS turns on caching of CVMFS repositories.
	// +optional
	CVMFS *CVMFS `json:"cvmfs,omitempty"`

	// Frontier turns on caching of Frontier queries.
	// +optional
	Frontier *Frontier `json:"frontier,omitempty"`

	// HTTP makes this a gateway to the site's own web services.
	// +optional
	HTTP *HTTP `json:"http,omitempty"`

	// TLS, when present, also serves clients over HTTPS.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// Upstream says how origins are reached.
	// +optional
	Upstream Upstream `json:"upstream,omitzero"`

	// Access says who may use the cache, and whom it may contact.
	// +optional
	Access Access `json:"access,omitzero"`

	// Storage sizes the cache.
	// +optional
	Storage Storage `json:"storage,omitzero"`

	// Resources are the cache container's requests and limits. With neither a memory limit nor
	// storage.memory, the limit is 1Gi.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Expose says how clients reach the cache.
	// +optional
	Expose Expose `json:"expose,omitzero"`

	// NetworkPolicy, when present, admits only access.clients to the cache's port.
	// +optional
	NetworkPolicy *NetworkPolicy `json:"networkPolicy,omitempty"`

	// Monitoring configures Prometheus, SNMP, Elasticsearch and access logs.
	// +optional
	Monitoring Monitoring `json:"monitoring,omitzero"`

	// Placement chooses the nodes that the pods run on.
	// +optional
	Placement Placement `json:"placement,omitzero"`

	// Image replaces the cache image that the operator or the chart would choose.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9._:/@-]*$')",message="must be an image reference, such as registry.example.org/cacheproxy:1.0"
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when the image is pulled. Left out: IfNotPresent.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecrets hold the credentials of the image's registry.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	ImagePullSecrets []SecretReference `json:"imagePullSecrets,omitempty"`

	// ExtraLabels go on the pods and on every other object of this cache.
	// +optional
	ExtraLabels Labels `json:"extraLabels,omitempty"`

	// ExtraAnnotations go on the pods and on every other object of this cache.
	// +optional
	ExtraAnnotations Annotations `json:"extraAnnotations,omitempty"`

	// Varnish is the escape hatch to Varnish's own settings.
	// +optional
	Varnish Varnish `json:"varnish,omitzero"`
}

// Engine names a cache program.
// +kubebuilder:validation:Enum=Varnish;Squid
type Engine string

// The engines.
const (
	EngineVarnish Engine = "Varnish"
	EngineSquid   Engine = "Squid"
)
