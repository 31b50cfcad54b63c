package workload

import (
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	configDir  = "/etc/cacheproxy/config"
	peersDir   = "/etc/cacheproxy/peers"
	secretsDir = "/etc/cacheproxy/secrets"
	stateDir   = "/run/cacheproxy"

	diskVolume = "disk"
	// claimGroup is the group that a claim's files are given to, so that any user can write them.
	claimGroup = 65532
)

// DiskVolume says where the disk tier lives. With no field set, that is an emptyDir.
type DiskVolume struct {
	Claim      v1alpha1.ObjectName `json:"claim,omitempty"`
	HostPath   string              `json:"hostPath,omitempty"`
	PerReplica bool                `json:"perReplica,omitempty"`
}

// secretFiles lists the values of Secrets that the pod reads, each once, in the order of NAME/KEY.
func secretFiles(spec *v1alpha1.CacheProxySpec) []v1alpha1.SecretKeyReference {
	files := map[string]v1alpha1.SecretKeyReference{}
	add := func(file v1alpha1.SecretKeyReference) { files[secretPath(file)] = file }
	if snmp := spec.Monitoring.SNMP; snmp != nil && snmp.CommunitySecretRef != nil {
		add(*snmp.CommunitySecretRef)
	}
	if disk := spec.Storage.Disk; disk != nil && disk.Encryption != nil {
		add(disk.Encryption.KeySecretRef)
	}
	if spec.TLS != nil {
		for _, certificate := range spec.TLS.Certificates {
			add(v1alpha1.SecretKeyReference{Name: certificate.Name, Key: corev1.TLSCertKey})
			add(v1alpha1.SecretKeyReference{Name: certificate.Name, Key: corev1.TLSPrivateKeyKey})
		}
	}
	var sorted []v1alpha1.SecretKeyReference
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sorted = append(sorted, files[name])
	}
	return sorted
}

func secretPath(file v1alpha1.SecretKeyReference) string {
	return path.Join(string(file.Name), file.Key)
}

func mountVolumes(pod *corev1ac.PodSpecApplyConfiguration, container *corev1ac.ContainerApplyConfiguration, cache *v1alpha1.CacheProxy, inputs *PodInputs) {
	mount := func(name, dir string) *corev1ac.VolumeMountApplyConfiguration {
		return corev1ac.VolumeMount().WithName(name).WithMountPath(dir)
	}
	pod.WithVolumes(
		corev1ac.Volume().WithName("config").WithConfigMap(corev1ac.ConfigMapVolumeSource().WithName(cache.Name)),
		corev1ac.Volume().WithName("state").WithEmptyDir(corev1ac.EmptyDirVolumeSource().WithMedium(corev1.StorageMediumMemory)),
		// Read-ahead unpacks catalogs here, which are too large for memory.
		corev1ac.Volume().WithName("scratch").WithEmptyDir(corev1ac.EmptyDirVolumeSource()),
		corev1ac.Volume().WithName("peers").WithSecret(corev1ac.SecretVolumeSource().WithSecretName(peerSecretName(cache))))
	container.WithVolumeMounts(mount("config", configDir).WithReadOnly(true), mount("state", stateDir),
		mount("scratch", path.Join(stateDir, "scratch")), mount("peers", peersDir).WithReadOnly(true))

	if len(inputs.Secrets) > 0 {
		files := corev1ac.ProjectedVolumeSource()
		for _, file := range inputs.Secrets {
			files.WithSources(corev1ac.VolumeProjection().WithSecret(corev1ac.SecretProjection().
				WithName(string(file.Name)).WithItems(corev1ac.KeyToPath().WithKey(file.Key).WithPath(secretPath(file)))))
		}
		pod.WithVolumes(corev1ac.Volume().WithName("secrets").WithProjected(files))
		container.WithVolumeMounts(mount("secrets", secretsDir).WithReadOnly(true))
	}

	disk := inputs.Disk
	if disk == nil {
		return
	}
	container.WithVolumeMounts(mount(diskVolume, path.Join(stateDir, "disk")))
	volume := corev1ac.Volume().WithName(diskVolume)
	switch {
	case disk.PerReplica:
		// The StatefulSet adds the volume.
	case disk.Claim != "":
		pod.WithVolumes(volume.WithPersistentVolumeClaim(corev1ac.PersistentVolumeClaimVolumeSource().WithClaimName(string(disk.Claim))))
	case disk.HostPath != "":
		// A directory that the kubelet made would be root's, which the pod cannot write.
		pod.WithVolumes(volume.WithHostPath(corev1ac.HostPathVolumeSource().WithPath(disk.HostPath).WithType(corev1.HostPathDirectory)))
	default:
		pod.WithVolumes(volume.WithEmptyDir(corev1ac.EmptyDirVolumeSource()))
	}
	if disk.PerReplica || disk.Claim != "" {
		// OnRootMismatch spares each start a walk over a million files.
		pod.SecurityContext.WithFSGroup(claimGroup).WithFSGroupChangePolicy(corev1.FSGroupChangeOnRootMismatch)
	}
}
