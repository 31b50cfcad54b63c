//go:build e2e

package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

const gatewayHost = "api.example.org"

// issueCertificate puts a new self-signed certificate in the Secret "tls", and returns it.
func (c cache) issueCertificate(t *testing.T) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{gatewayHost}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = gatewayHost
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	secret := corev1ac.Secret("tls", c.Namespace).WithType(corev1.SecretTypeTLS).WithData(map[string][]byte{
		corev1.TLSCertKey:       certificate,
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	})
	must(t, api.Apply(t.Context(), secret, client.FieldOwner("e2e")))
	return string(certificate)
}

func TestGatewayChecksTokensOverTLSAndChangesLive(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		origin, certificate := c.startOrigin(t), c.issueCertificate(t)
		spec := func(prefix string) []string {
			return []string{
				clientAndCluster(t), "expose: {type: NodePort}", "tls: {certificates: [{name: tls}]}",
				fmt.Sprintf("http: {routes: [{host: %s, pathPrefix: %s, origins: [{url: '%s'}], auth: {url: '%[3]s/token', copyHeaders: [X-User], cacheFor: 5m}}]}",
					gatewayHost, prefix, origin),
			}
		}
		c.apply(t, spec("/")...)
		pod := c.awaitPods(t, 1)[0]
		var service corev1.Service
		must(t, c.Get(t.Context(), &service))
		port := service.Spec.Ports[slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == "tls" })].NodePort

		ask := func(from host, token, path string, want ...string) error {
			response, err := from.get("https://"+gatewayHost+path, "--trust="+certificate, fmt.Sprintf("--via=%s:%d", pod.Status.HostIP, port),
				"--header=Authorization=Bearer "+token, "--header=X-User=forged", "--header=X-Forwarded-For=192.0.2.1")
			return errors.Join(err, kube.Contains(response, want...))
		}
		eventually(t, func() error { return ask(outsideStranger, "user-alice", "/pages/public", "HTTP/2.0 403") })
		for _, user := range []string{"alice", "bob"} {
			must(t, ask(outsideClient, "user-"+user, "/pages/own", "HTTP/2.0 200", "for "+user+" at "+outsideClient.ip+" over https"))
			must(t, ask(outsideClient, "user-"+user, "/pages/public", "HTTP/2.0 200", "for everyone"))
		}
		if got := origin.served(t); got.TokenChecks != 2 || got.Pages != 3 {
			t.Errorf("the origin served %+v, want one check for each token, each user's own page, and the public one once", got)
		}
		must(t, ask(outsideClient, "wrong", "/pages/public", "HTTP/2.0 401"))

		certificate = c.issueCertificate(t)
		must(t, c.Submit(spec("/pages/own")...))
		c.hurryKubelet(t, pod)
		eventually(t, func() error { return ask(outsideClient, "user-alice", "/pages/public", "HTTP/2.0 404") })
		must(t, ask(outsideClient, "user-alice", "/pages/own", "HTTP/2.0 200", "for alice"))
		c.checkNeverRestarted(t, pod)
	})
}
