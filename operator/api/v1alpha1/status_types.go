package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a CacheProxy's conditions.
const (
	// ConditionReady is true while the cache serves clients.
	ConditionReady = "Ready"
	// ConditionProgressing is true while a change is on its way to the pods.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true while something is wrong that needs an admin.
	ConditionDegraded = "Degraded"
)

// CacheProxyStatus is what the operator last saw.
type CacheProxyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Progressing and Degraded.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Replicas is the number of pods.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is the number of pods that serve clients.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Selector selects the pods, for `kubectl scale` and autoscalers.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Selector string `json:"selector,omitempty"`

	// Serves lists the protocols that are cached.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Serves string `json:"serves,omitempty"`

	// Endpoint is the URL to give to clients.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Revision identifies the configuration that the pods should run.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Revision string `json:"revision,omitempty"`

	// UpgradeStartTime is set while it is this cache's turn to follow an upgrade of the operator.
	// +optional
	UpgradeStartTime metav1.Time `json:"upgradeStartTime,omitzero"`

	// Pods says what each pod has applied.
	// +kubebuilder:validation:MaxItems=256
	// +listType=map
	// +listMapKey=name
	// +optional
	Pods []PodStatus `json:"pods,omitempty"`
}

// PodStatus is what one pod has applied.
type PodStatus struct {
	// Name is the pod's name.
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`

	// Revision identifies the configuration that the pod runs.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Revision string `json:"revision,omitempty"`

	// Error says why the pod refused the newest configuration.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Error string `json:"error,omitempty"`
}
