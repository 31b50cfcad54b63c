package v1alpha1

// ServerURL is a server's scheme, host and optional port.
// +kubebuilder:validation:MaxLength=280
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://([a-z0-9_][a-z0-9_.-]*|[[][0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?/?$')",message="must be http:// or https://, a host and an optional port, with no path, such as http://s1.example.org:8000 or http://[2001:db8::1]:8000"
type ServerURL string

// AddressRange is an IP address or a CIDR range.
// +kubebuilder:validation:MaxLength=50
// +kubebuilder:validation:XValidation:rule="self.matches('^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')",message="must be an IP address or a CIDR range with no ! in front, such as 192.0.2.0/24"
// +kubebuilder:validation:XValidation:rule="!self.contains(':') || isIP(self.find('[0-9A-Fa-f:]+'))",message="is not a valid IPv6 address or range"
type AddressRange string

// AddressRule is an IP address or a CIDR range. One with a leading "!", in quotes, is excluded:
// the longest prefix that holds an address decides, and of two equal ranges the excluded one.
// +kubebuilder:validation:MaxLength=50
// +kubebuilder:validation:XValidation:rule="self.matches('^!? ?(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')",message="must be an IP address or a CIDR range, such as 192.0.2.0/24; YAML reads an unquoted !192.0.2.7 as an empty entry"
// +kubebuilder:validation:XValidation:rule="!self.contains(':') || isIP(self.find('[0-9A-Fa-f:]+'))",message="is not a valid IPv6 address or range"
type AddressRule string

// HostPattern is a host name or an IPv4 address, or "*." and a domain for every name below it.
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule="self.matches('^([*][.])?[A-Za-z0-9_][A-Za-z0-9_.-]*$')",message="must be a host name with no scheme or port, or *. and a domain, such as *.example.org"
type HostPattern string

// NamePattern is a name in which "*" stands for any text.
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9*_][A-Za-z0-9*_.-]*$')",message="may hold only letters, digits, dots, hyphens, underscores and *"
type NamePattern string

// Interval is a period of whole seconds or minutes, such as 30s.
// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}[sm]$')",message="must be whole seconds or minutes, such as 30s"
type Interval string

// Labels are Kubernetes labels.
// +kubebuilder:validation:MaxProperties=32
// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="each key must be a label name, such as example.org/team"
type Labels map[string]LabelValue

// LabelValue is the value of a Kubernetes label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$')",message="must be a label value: letters, digits, and -_. between them"
type LabelValue string

// Annotations are Kubernetes annotations.
// +kubebuilder:validation:MaxProperties=32
// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="each key must be an annotation name, such as example.org/owner"
type Annotations map[string]AnnotationValue

// AnnotationValue is the value of a Kubernetes annotation.
// +kubebuilder:validation:MaxLength=4096
type AnnotationValue string

// ObjectName is the name of a Kubernetes object.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be the name of a Kubernetes object: lower-case letters, digits, and -. between them"
type ObjectName string

// SecretReference names a Secret in the cache's namespace.
type SecretReference struct {
	// Name is the Secret's name.
	// +required
	Name ObjectName `json:"name"`
}

// SecretKeyReference names one value of a Secret in the cache's namespace. Outside Kubernetes it is
// the file NAME/KEY in the directory that `serve --secrets-dir` names.
type SecretKeyReference struct {
	// Name is the Secret's name.
	// +required
	Name ObjectName `json:"name"`

	// Key is the key of the value in the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9_-][A-Za-z0-9_.-]*$')",message="must be a Secret's key: letters, digits and -_. with no dot in front"
	// +required
	Key string `json:"key"`
}
