package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Placement chooses the nodes that the pods run on. All of its fields hold together.
type Placement struct {
	// CPU chooses nodes by processor, from Node Feature Discovery's labels. Left out: Xeons are
	// preferred, newer first.
	// +optional
	CPU CPUPlacement `json:"cpu,omitzero"`

	// NodeSelector is the pod's nodeSelector.
	// +optional
	NodeSelector Labels `json:"nodeSelector,omitempty"`

	// Affinity is the pod's affinity.
	// +kubebuilder:validation:XValidation:rule="!self.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue() || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="each weight must be between 1 and 100"
	// +kubebuilder:validation:XValidation:rule="!self.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue() || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="each weight must be between 1 and 100"
	// +kubebuilder:validation:XValidation:rule="!self.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue() || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="each weight must be between 1 and 100"
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Tolerations are the pod's tolerations.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// TopologySpreadConstraints are the pod's. One with no labelSelector selects this cache's pods.
	// Unless one is for kubernetes.io/hostname, replicas are also spread over nodes where they can be.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(c, c.maxSkew >= 1 && c.maxSkew <= 1000 && c.?minDomains.orValue(1) >= 1 && c.?minDomains.orValue(1) <= 1000)",message="maxSkew and minDomains must be between 1 and 1000"
	// +listType=atomic
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	// PriorityClassName is the pod's priority class.
	// +optional
	PriorityClassName ObjectName `json:"priorityClassName,omitempty"`
}

// CPUType is a family of processors.
// +kubebuilder:validation:Enum=Xeon;EPYC;Any
type CPUType string

// The families.
const (
	CPUXeon CPUType = "Xeon"
	CPUEPYC CPUType = "EPYC"
	CPUAny  CPUType = "Any"
)

// XeonGeneration is a generation of Xeons. Skylake and CascadeLake share their labels, so each
// stands for both.
// +kubebuilder:validation:Enum=SandyBridge;IvyBridge;Haswell;Broadwell;Skylake;CascadeLake;IceLake;SapphireRapids;EmeraldRapids;SierraForest;GraniteRapids;ClearwaterForest;DiamondRapids
type XeonGeneration string

// CPUPlacement chooses nodes by processor.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.generation) && has(self.minGeneration))",message="set generation or minGeneration, not both"
// +kubebuilder:validation:XValidation:rule="self.type == 'Xeon' || !(has(self.generation) || has(self.minGeneration))",message="generation and minGeneration need type Xeon"
type CPUPlacement struct {
	// Type is the family of processors.
	// +kubebuilder:default=Xeon
	// +optional
	Type CPUType `json:"type,omitempty"`

	// Generation asks for this generation of Xeon alone.
	// +optional
	Generation XeonGeneration `json:"generation,omitempty"`

	// MinGeneration asks for this generation of Xeon or a later one.
	// +optional
	MinGeneration XeonGeneration `json:"minGeneration,omitempty"`

	// Required keeps the pods off all other nodes. Otherwise matching nodes are only preferred.
	// +optional
	Required bool `json:"required,omitempty"`
}
