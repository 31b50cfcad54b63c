package workload

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// The keys of the ConfigMap.
const (
	DocumentKey = "cacheproxy.yaml"
	FallbackKey = "fallback.yaml"
)

// A ConfigMap holds 1 MiB, which the document shares with the fallback.
const (
	maxPlainSize      = 512 << 10
	maxCompressedSize = 900 << 10
)

// ConfigMap delivers the document, and the varnish blocks that a starting pod may fall back to.
func ConfigMap(cache *v1alpha1.CacheProxy, document []byte, fallback []v1alpha1.Varnish) (*corev1ac.ConfigMapApplyConfiguration, error) {
	blocks, err := yaml.Marshal(append([]v1alpha1.Varnish{}, fallback...))
	if err != nil {
		return nil, err
	}
	configMap := corev1ac.ConfigMap(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithData(map[string]string{FallbackKey: string(blocks)})
	if !utf8.Valid(document) {
		return configMap.WithBinaryData(map[string][]byte{DocumentKey: document}), nil
	}
	return configMap.WithData(map[string]string{DocumentKey: string(document)}), nil
}

// Document is the CacheProxy as its pods get it. It holds only what a pod reads, so that scaling or
// moving a cache is no new revision. It holds no value equal to a default, since a pod refuses a
// field that it does not know, and a newer CRD's defaults would otherwise reach older pods.
// A large one is compressed.
func Document(cache *v1alpha1.CacheProxy) ([]byte, error) {
	spec := cache.Spec.DeepCopy()
	delivered := v1alpha1.CacheProxySpec{
		Engine:    unlessDefault(spec.Engine, v1alpha1.EngineVarnish),
		Site:      spec.Site,
		CVMFS:     spec.CVMFS,
		Frontier:  spec.Frontier,
		HTTP:      spec.HTTP,
		TLS:       spec.TLS,
		Upstream:  spec.Upstream,
		Access:    spec.Access,
		Storage:   spec.Storage,
		Resources: v1alpha1.Resources{Limits: v1alpha1.ResourceList{Memory: spec.Resources.Limits.Memory}},
		Monitoring: v1alpha1.Monitoring{
			SNMP:          spec.Monitoring.SNMP,
			Elasticsearch: spec.Monitoring.Elasticsearch,
			AccessLog:     spec.Monitoring.AccessLog,
		},
		Varnish: spec.Varnish,
	}
	if spec.Expose.ProxyProtocol != nil {
		// The CRD's rules refuse proxyProtocol without the type.
		delivered.Expose = v1alpha1.Expose{Type: spec.Expose.Type, ProxyProtocol: spec.Expose.ProxyProtocol}
	}
	if disk := spec.Storage.Disk; disk != nil {
		delivered.Storage.Disk = &v1alpha1.Disk{Size: disk.Size, Encryption: disk.Encryption}
	}
	if tls := delivered.TLS; tls != nil {
		tls.Port = 0
	}
	if snmp := delivered.Monitoring.SNMP; snmp != nil {
		snmp.Port = 0
	}
	if log := delivered.Monitoring.AccessLog; log != nil {
		log.Format = unlessDefault(log.Format, v1alpha1.AccessLogJSON)
	}
	content, err := yaml.Marshal(v1alpha1.CacheProxy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: cache.Name},
		Spec:       delivered,
	})
	if err != nil || len(content) <= maxPlainSize {
		return content, err
	}
	return compress(content)
}

func compress(content []byte) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if compressed.Len() > maxCompressedSize {
		return nil, fmt.Errorf("spec: takes %d KiB compressed, and a ConfigMap has room for %d KiB", compressed.Len()>>10, maxCompressedSize>>10)
	}
	return compressed.Bytes(), nil
}

func unlessDefault[T ~string](value, fallback T) T {
	if value == fallback {
		return ""
	}
	return value
}
