package workload

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/placement"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// annotationRestartInputs holds the settings that only a restart applies and that the pod template
// shows nowhere else, so that changing one rolls the pods.
const annotationRestartInputs = "cacheproxy.dev/restart-inputs"

// labelDisk marks the pods whose disk tier is a directory of their node.
const labelDisk = "cacheproxy.dev/disk"

// Container is the name of the pod's one container.
const Container = "cache"

// A pod drains for 5 s and lets transfers finish for 55 s more.
const terminationGraceSeconds = 65

// PodInputs is all that a spec contributes to the pod template. A template that changes while these
// do not was changed by the operator's version or flags.
type PodInputs struct {
	Restart          string                        `json:"restart"`
	Image            string                        `json:"image,omitempty"`
	ImagePullPolicy  corev1.PullPolicy             `json:"imagePullPolicy,omitempty"`
	ImagePullSecrets []v1alpha1.SecretReference    `json:"imagePullSecrets,omitempty"`
	Labels           v1alpha1.Labels               `json:"labels,omitempty"`
	Annotations      v1alpha1.Annotations          `json:"annotations,omitempty"`
	Resources        v1alpha1.Resources            `json:"resources,omitzero"`
	Placement        v1alpha1.Placement            `json:"placement,omitzero"`
	HostPorts        map[string]int32              `json:"hostPorts,omitempty"`
	Secrets          []v1alpha1.SecretKeyReference `json:"secrets,omitempty"`
	Disk             *DiskVolume                   `json:"disk,omitempty"`
}

// NewPodInputs picks the inputs out of a spec.
func NewPodInputs(spec *v1alpha1.CacheProxySpec) PodInputs {
	inputs := PodInputs{
		Restart: fmt.Sprintf("engine=%s cvmfs=%t frontier=%t memory=%s transient=%s", cmp.Or(spec.Engine, v1alpha1.EngineVarnish),
			spec.CVMFS != nil, spec.Frontier != nil, sizeOrAuto(spec.Storage.Memory), sizeOrAuto(spec.Storage.Transient)),
		Image:            spec.Image,
		ImagePullPolicy:  spec.ImagePullPolicy,
		ImagePullSecrets: spec.ImagePullSecrets,
		Labels:           spec.ExtraLabels,
		Annotations:      spec.ExtraAnnotations,
		Resources:        resources(spec),
		Placement:        spec.Placement,
		Secrets:          secretFiles(spec),
	}
	if disk := spec.Storage.Disk; disk != nil {
		inputs.Disk = &DiskVolume{Claim: disk.ExistingClaim, HostPath: disk.HostPath, PerReplica: disk.ClaimPerReplica != nil}
	}
	if spec.Expose.Type == v1alpha1.ExposeHostPort {
		inputs.HostPorts = map[string]int32{exposedTarget(&spec.Expose): clientPort(&spec.Expose)}
		if spec.TLS != nil {
			inputs.HostPorts[PortTLS] = tlsPort(spec.TLS)
		}
		if snmp := spec.Monitoring.SNMP; snmp != nil {
			inputs.HostPorts[PortSNMP] = snmpPort(snmp)
		}
	}
	return inputs
}

// resources always tell the scheduler how much memory the pod will take.
func resources(spec *v1alpha1.CacheProxySpec) v1alpha1.Resources {
	r, storage := spec.Resources, &spec.Storage
	switch {
	case r.Limits.Memory != nil:
	case storage.Memory == nil:
		r.Limits.Memory = resource.NewQuantity(plan.DefaultMemoryLimit, resource.BinarySI)
	case r.Requests.Memory == nil:
		needed := int64(plan.MemoryFactor*float64(storage.Memory.Value())) + cmp.Or(storage.Transient, &resource.Quantity{}).Value() + plan.MemoryReserve
		r.Requests.Memory = resource.NewQuantity((needed+plan.MiB-1)/plan.MiB*plan.MiB, resource.BinarySI)
	}
	return r
}

func sizeOrAuto(size *resource.Quantity) string {
	if size == nil {
		return "auto"
	}
	return size.String()
}

// PodTemplate is the cache's pod. It names no user, so it runs as the image's or as the one
// that OpenShift assigns. The image is Varnish's; the spec may ask for Squid's, or name its own.
func PodTemplate(cache *v1alpha1.CacheProxy, image string) *corev1ac.PodTemplateSpecApplyConfiguration {
	inputs := NewPodInputs(&cache.Spec)
	cacheContainer := container(cache, &inputs).WithImage(cmp.Or(inputs.Image, engineImage(image, cache.Spec.Engine)))
	pod := corev1ac.PodSpec().
		WithAutomountServiceAccountToken(false).
		WithEnableServiceLinks(false).
		WithTerminationGracePeriodSeconds(terminationGraceSeconds).
		WithSecurityContext(corev1ac.PodSecurityContext().
			WithRunAsNonRoot(true).
			WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault)))
	mountVolumes(pod, cacheContainer, cache, &inputs)
	for _, secret := range inputs.ImagePullSecrets {
		pod.WithImagePullSecrets(corev1ac.LocalObjectReference().WithName(string(secret.Name)))
	}
	place(pod, cache, &inputs.Placement)
	labels := SelectorLabels(cache)
	if inputs.Disk != nil && inputs.Disk.HostPath != "" {
		// Anti-affinity works both ways. With the selector's labels alone, these pods would also keep
		// away successors that have another volume, and that rollout would never end.
		labels[labelDisk] = "hostPath"
		onePerNode(pod, labels)
	}
	return corev1ac.PodTemplateSpec().
		WithLabels(plain(inputs.Labels)).
		WithLabels(labels).
		WithAnnotations(plain(inputs.Annotations)).
		WithAnnotations(map[string]string{annotationRestartInputs: inputs.Restart}).
		WithSpec(pod.WithContainers(cacheContainer))
}

// engineImage adds "-squid" to the repository for Squid. A digest is Varnish's alone, so it goes.
func engineImage(image string, engine v1alpha1.Engine) string {
	if engine != v1alpha1.EngineSquid {
		return image
	}
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon] + "-squid" + image[colon:]
	}
	return image + "-squid"
}

func container(cache *v1alpha1.CacheProxy, inputs *PodInputs) *corev1ac.ContainerApplyConfiguration {
	port := func(name string, number int32, protocol corev1.Protocol) *corev1ac.ContainerPortApplyConfiguration {
		port := corev1ac.ContainerPort().WithName(name).WithContainerPort(number).WithProtocol(protocol)
		if hostPort, exposed := inputs.HostPorts[name]; exposed {
			port.WithHostPort(hostPort)
		}
		return port
	}
	return corev1ac.Container().
		WithName(Container).
		WithImagePullPolicy(cmp.Or(inputs.ImagePullPolicy, corev1.PullIfNotPresent)).
		WithArgs("serve",
			"-f", path.Join(configDir, DocumentKey),
			"--fallback-file", path.Join(configDir, FallbackKey),
			"--secrets-dir", secretsDir,
			"--state-dir", stateDir,
			"--proxy-listen", fmt.Sprintf(":%d", plan.ProxyPort),
			"--peer-listen", fmt.Sprintf(":%d", plan.PeerPort),
			"--peers", fmt.Sprintf("%s.%s.svc:%d", headlessName(cache), cache.Namespace, plan.PeerPort),
			"--peer-secret-file", path.Join(peersDir, peerSecretKey)).
		WithPorts(
			port(PortCache, plan.CachePort, corev1.ProtocolTCP),
			port(PortProxy, plan.ProxyPort, corev1.ProtocolTCP),
			port(PortTLS, plan.TLSPort, corev1.ProtocolTCP),
			port(PortAdmin, plan.AdminPort, corev1.ProtocolTCP),
			port(PortPeer, plan.PeerPort, corev1.ProtocolTCP),
			port(PortSNMP, plan.SNMPPort, corev1.ProtocolUDP)).
		WithResources(configuration[corev1ac.ResourceRequirementsApplyConfiguration](inputs.Resources)).
		WithStartupProbe(probe("/readyz", 1, 180)).
		WithReadinessProbe(probe("/readyz", 5, 3)).
		// A restart empties the cache, so it comes only after a minute of silence.
		WithLivenessProbe(probe("/livez", 10, 6)).
		// The cause of a fatal error then shows in the pod's status, and from there in the CacheProxy's.
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError).
		WithSecurityContext(corev1ac.SecurityContext().
			WithAllowPrivilegeEscalation(false).
			WithReadOnlyRootFilesystem(true).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL")))
}

func probe(urlPath string, periodSeconds, failures int32) *corev1ac.ProbeApplyConfiguration {
	return corev1ac.Probe().
		WithHTTPGet(corev1ac.HTTPGetAction().WithPath(urlPath).WithPort(intstr.FromString(PortAdmin))).
		WithPeriodSeconds(periodSeconds).
		WithTimeoutSeconds(5).
		WithFailureThreshold(failures)
}

// onePerNode keeps a second pod from a node's directory, which only one can lock.
func onePerNode(pod *corev1ac.PodSpecApplyConfiguration, labels map[string]string) {
	pod.Affinity = cmp.Or(pod.Affinity, corev1ac.Affinity())
	pod.Affinity.WithPodAntiAffinity(cmp.Or(pod.Affinity.PodAntiAffinity, corev1ac.PodAntiAffinity()).
		WithRequiredDuringSchedulingIgnoredDuringExecution(
			corev1ac.PodAffinityTerm().WithTopologyKey(corev1.LabelHostname).WithLabelSelector(metav1ac.LabelSelector().WithMatchLabels(labels))))
}

func place(pod *corev1ac.PodSpecApplyConfiguration, cache *v1alpha1.CacheProxy, where *v1alpha1.Placement) {
	pod.WithNodeSelector(plain(where.NodeSelector)).
		WithAffinity(configuration[corev1ac.AffinityApplyConfiguration](placement.Affinity(where)))
	if where.PriorityClassName != "" {
		pod.WithPriorityClassName(string(where.PriorityClassName))
	}
	for _, toleration := range where.Tolerations {
		pod.WithTolerations(configuration[corev1ac.TolerationApplyConfiguration](toleration))
	}
	spreadsOverNodes := false
	for _, own := range where.TopologySpreadConstraints {
		constraint := configuration[corev1ac.TopologySpreadConstraintApplyConfiguration](own)
		if own.LabelSelector == nil {
			constraint.WithLabelSelector(podSelector(cache))
		}
		pod.WithTopologySpreadConstraints(constraint)
		spreadsOverNodes = spreadsOverNodes || own.TopologyKey == corev1.LabelHostname
	}
	if !spreadsOverNodes {
		pod.WithTopologySpreadConstraints(corev1ac.TopologySpreadConstraint().
			WithMaxSkew(1).
			WithTopologyKey(corev1.LabelHostname).
			WithWhenUnsatisfiable(corev1.ScheduleAnyway).
			WithLabelSelector(podSelector(cache)).
			// Counting the pods that a rollout is about to remove would leave the new ones bunched.
			WithMatchLabelKeys(appsv1.DefaultDeploymentUniqueLabelKey))
	}
}
