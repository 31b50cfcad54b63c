package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const peerSecretKey = "secret"

// PeerSecret holds the secret by which a cache's replicas know each other.
func PeerSecret(cache *v1alpha1.CacheProxy, secret string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        peerSecretName(cache),
			Namespace:   cache.Namespace,
			Labels:      objectLabels(cache),
			Annotations: plain(cache.Spec.ExtraAnnotations),
		},
		Data: map[string][]byte{peerSecretKey: []byte(secret)},
	}
}

func peerSecretName(cache *v1alpha1.CacheProxy) string {
	return cache.Name + "-peers"
}
