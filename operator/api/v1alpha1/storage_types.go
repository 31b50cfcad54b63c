package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Storage sizes the cache.
type Storage struct {
	// Memory is the size of all RAM stores together. The memory limit must be 1.3 times this, plus
	// 160Mi, plus transient. Left out: the most that the limit allows.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 67108864.0 && size <= 17592186044416.0)",message="must be between 64Mi and 16Ti"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// Transient is Varnish's room for errors and other answers that it does not keep, on top of
	// memory. Left out: a little, derived from memory.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 1048576.0 && size <= 1099511627776.0)",message="must be between 1Mi and 1Ti"
	// +optional
	Transient *resource.Quantity `json:"transient,omitempty"`

	// Disk, when present, also keeps CVMFS objects on disk, where they survive restarts.
	// +optional
	Disk *Disk `json:"disk,omitempty"`
}

// Disk is the disk tier. Its volume is an emptyDir unless one of the three others is set. Outside
// Kubernetes it is the directory "disk" in the state directory.
//
// +kubebuilder:validation:XValidation:rule="[has(self.existingClaim), has(self.hostPath), has(self.claimPerReplica)].filter(set, set).size() <= 1",message="set only one of existingClaim, hostPath and claimPerReplica"
type Disk struct {
	// Size is the most that the tier takes.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 1048576.0 && size <= 1125899906842624.0)",message="must be between 1Mi and 1Pi"
	// +required
	Size resource.Quantity `json:"size"`

	// ExistingClaim is a PersistentVolumeClaim in the cache's namespace. It serves one replica.
	// +optional
	ExistingClaim ObjectName `json:"existingClaim,omitempty"`

	// HostPath is a directory on each node, which the pod's user can write.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)+/?$')",message="must be an absolute path of letters, digits and -_."
	// +optional
	HostPath string `json:"hostPath,omitempty"`

	// ClaimPerReplica, when present, makes the workload a StatefulSet with a claim for each pod.
	// Claims are never deleted.
	// +optional
	ClaimPerReplica *ClaimPerReplica `json:"claimPerReplica,omitempty"`

	// Encryption, when present, encrypts each object under a key of its own.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
}

// ClaimPerReplica describes each pod's PersistentVolumeClaim.
type ClaimPerReplica struct {
	// StorageClassName is the claims' class. Left out: the cluster's default.
	// +optional
	StorageClassName ObjectName `json:"storageClassName,omitempty"`
}

// Encryption configures the disk tier's encryption.
type Encryption struct {
	// KeySecretRef is the key from which the objects' keys are derived: 32 random bytes or more.
	// +required
	KeySecretRef SecretKeyReference `json:"keySecretRef"`
}

// Resources are a container's requests and limits.
type Resources struct {
	// Requests are what the scheduler reserves.
	// +optional
	Requests ResourceList `json:"requests,omitzero"`

	// Limits are what the container may use.
	// +optional
	Limits ResourceList `json:"limits,omitzero"`
}

// ResourceList holds amounts of a node's resources.
type ResourceList struct {
	// CPU is a number of cores, such as 4 or 500m.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 0.0 && size <= 4096.0)",message="must be between 0 and 4096"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is an amount of RAM, such as 8Gi.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)",message="must be between 0 and 32Ti"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// EphemeralStorage is an amount of the node's disk.
	// +kubebuilder:validation:XValidation:rule="[(type(self) == string ? quantity(self).asApproximateFloat() : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)",message="must be between 0 and 32Ti"
	// +optional
	EphemeralStorage *resource.Quantity `json:"ephemeral-storage,omitempty"`
}
