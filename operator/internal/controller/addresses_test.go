package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const redundantClients = "cvmfs: {}, access: {clients: [192.0.2.0/24, 192.0.2.7]}"

// It changes the CRD, so it does not run in parallel.
func TestStoredRedundantEntryOnlyWarnsUntilClientsChange(t *testing.T) {
	s := newSite(t)
	definition := &apiextensionsv1.CustomResourceDefinition{}
	s.must(admin.Get(t.Context(), client.ObjectKey{Name: "cacheproxies.cacheproxy.dev"}, definition))
	replaceCRDSpec := func(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
		patch := client.MergeFrom(definition.DeepCopy())
		definition.Spec = *spec
		s.must(admin.Patch(t.Context(), definition, patch))
	}
	current, withoutRule := definition.Spec.DeepCopy(), definition.Spec.DeepCopy()
	access := withoutRule.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["access"].Properties
	clients := access["clients"]
	clients.XValidations = nil
	access["clients"] = clients
	replaceCRDSpec(withoutRule)
	s.eventually(func() error { return s.try("stored", redundantClients) })
	replaceCRDSpec(current)
	attemptCount := 0
	s.eventually(func() error {
		attemptCount++
		if err := s.try(fmt.Sprint("new", attemptCount), redundantClients, "suspend: true"); !strings.Contains(fmt.Sprint(err), "an unquoted !") {
			return fmt.Errorf("creating a cache with a redundant entry: %w", err)
		}
		return nil
	})

	s.startOperator()
	s.apply("stored", redundantClients, "replicas: 2")
	s.finishRollout("stored")
	s.awaitCondition("stored", ready, true, "Serving")
	s.awaitCondition("stored", degraded, false, "RedundantAddress", "spec.access.clients[1]: 192.0.2.7 has no effect", "access.deny")
	s.awaitEvent(corev1.EventTypeWarning, "RedundantAddress")

	if err := s.try("stored", "cvmfs: {}, access: {clients: [192.0.2.0/24, 192.0.2.7, 10.0.0.1]}"); !strings.Contains(fmt.Sprint(err), "an unquoted !") {
		t.Errorf("changing clients: %v", err)
	}
	s.apply("stored", "cvmfs: {}, access: {clients: [192.0.2.0/24], deny: [192.0.2.7]}")
	s.awaitCondition("stored", degraded, false, "Healthy")
}

func TestAddressListsOfAnyLengthFitTheCELCostLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	// Long IPv6 entries cost the most, and nested exclusions reach every branch of the rule.
	buildList := func(length int, lastEntry string) string {
		entries := []string{"2001:db8::/32"}
		for index := range length - 2 {
			if index < 60 {
				entries = append(entries, fmt.Sprintf("!2001:0db8:ffff:0000:0000:0000:0000:0000/%d", 48+index))
			} else {
				entries = append(entries, fmt.Sprintf("2001:0db8:ffff:0000:0000:0000:0000:%04x/128", index))
			}
		}
		return "['" + strings.Join(append(entries, lastEntry), "', '") + "']"
	}
	for _, length := range []int{128, 1024} {
		s.apply("cache", "cvmfs: {}, access: {clients: "+buildList(length, "10.0.0.1")+"}", "monitoring: {snmp: {sources: "+buildList(128, fmt.Sprint("::", length))+"}}")
		s.awaitCondition("cache", degraded, false, "Healthy")
	}
	if err := s.try("cache", "cvmfs: {}, access: {clients: "+buildList(128, "2001:db8::7")+"}"); !strings.Contains(fmt.Sprint(err), "an unquoted !") {
		t.Errorf("a redundant entry among 128: %v", err)
	}
	s.apply("cache", "cvmfs: {}, access: {clients: "+buildList(1024, "2001:db8::7")+"}")
	s.awaitCondition("cache", degraded, false, "RedundantAddress", "clients[1023]")
}

func TestSourceRangesFollowTheSpec(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	for _, step := range []struct {
		deny     string
		exposure v1alpha1.ExposeType
		expected []string
	}{
		{"", v1alpha1.ExposeLoadBalancer, []string{"192.0.2.0/24"}},
		{"192.0.2.0/25", v1alpha1.ExposeLoadBalancer, []string{"192.0.2.128/25"}},
		{"", v1alpha1.ExposeClusterIP, nil},
	} {
		s.apply("cache", fmt.Sprintf("cvmfs: {}, access: {clients: [192.0.2.0/24], deny: [%s]}, expose: {type: %s}", step.deny, step.exposure))
		await(s, "cache", fmt.Sprint("has the source ranges ", step.expected), func(service *corev1.Service) bool {
			return slices.Equal(service.Spec.LoadBalancerSourceRanges, step.expected)
		})
	}
}
