package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Varnish is the escape hatch to Varnish's own settings. VCL can read any file in the pod, so
// whoever may set it can do as much as whoever may create a pod.
type Varnish struct {
	// Parameters are varnishd's run-time parameters, over the generated ones.
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[a-z][a-z0-9_]{0,63}$'))",message="each key must be a parameter's name: lower-case letters, digits and underscores"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('^(cc_.*|vcc_.*|vmod_path|vcl_path|debug)$'))",message="cc_*, vcc_*, vmod_path, vcl_path and debug are refused: they can make varnishd run any code"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('^(vsl_.*|cli_.*|auto_restart|max_restarts|max_vcl.*)$'))",message="vsl_*, cli_*, auto_restart, max_restarts and max_vcl* are refused: counters, reloads and the generated VCL depend on them"
	// +kubebuilder:validation:XValidation:rule="self.all(key, type(self[key]) == int ? self[key] >= -2147483648 && self[key] <= 2147483647 : size(self[key]) <= 256)",message="each value must be text of at most 256 characters, or a number of at most 2147483647; put larger numbers in quotes"
	// +optional
	Parameters map[string]intstr.IntOrString `json:"parameters,omitempty"`

	// VCL is a snippet of subroutines, without a `vcl 4.1;` line. Each runs after the client ACL
	// and the other guards, and before the generated caching policy.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	VCL string `json:"vcl,omitempty"`
}
