package charts_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

var (
	seed      = flag.Uint64("seed", 1, "the seed of the generated specs")
	specCount = flag.Int("spec-count", 90, "the number of randomly changed specs")
)

func TestChartsAPIServerAndCheckAgree(t *testing.T) {
	t.Parallel()
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../../config/crd/bases"}, ErrorIfCRDPathMissing: true, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: 5 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	config, err := env.Start()
	succeed(t, err)
	t.Cleanup(func() { succeed(t, env.Stop()) })
	admin, err := client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	succeed(t, err)
	succeed(t, admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))

	generator := newSpecGenerator(t, rand.New(rand.NewPCG(*seed, 0)))
	groups := map[string][]map[string]any{
		"null values":    generator.generateNulls(),
		"random changes": generator.generateChanges(*specCount),
		"address lists":  generator.generateAddressLists(*specCount / 3),
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			specs, acceptedCount := groups[name], 0
			for index, spec := range specs {
				t.Run(fmt.Sprint(index), func(t *testing.T) {
					if checkAgreement(t, admin, []helm{helm4, helm3}[index%2], spec) {
						acceptedCount++
					}
				})
			}
			t.Logf("%d of %d specs are valid", acceptedCount, len(specs))
			if min(acceptedCount, len(specs)-acceptedCount) < len(specs)/10 {
				t.Error("the specs test only one outcome")
			}
		})
	}
}

// checkAgreement reports whether a spec is valid. All three must then also give it the same meaning.
func checkAgreement(t *testing.T, admin client.Client, h helm, spec map[string]any) bool {
	// A chart turns its own service on, unless the spec is a gateway's.
	chart := v4cvmfs
	_, hasCVMFS := spec["cvmfs"]
	_, hasFrontier := spec["frontier"]
	if _, hasHTTP := spec["http"]; !hasCVMFS && hasFrontier {
		chart = v4a
	} else if !hasCVMFS && !hasHTTP {
		spec["cvmfs"] = map[string]any{}
	}
	values := encode(t, map[string]any{"spec": spec})
	text, err := json.Marshal(spec)
	succeed(t, err)
	t.Logf("%s, seed %d: %.2000s", h, *seed, text)

	object := decode[unstructured.Unstructured](t, asDocument(values))
	serverErr := admin.Create(t.Context(), object, client.DryRunAll)
	if serverErr != nil && !apierrors.IsInvalid(serverErr) && !apierrors.IsBadRequest(serverErr) {
		t.Fatal(serverErr)
	}
	checked, checkErr := document.ParseStrict([]byte(asDocument(values)))
	rendered, helmErr := h.try(t, values, templateArgs(chart, operatorParityArgs...)...)
	if (serverErr == nil) != (checkErr == nil) || (serverErr == nil) != (helmErr == nil) {
		t.Fatalf("API server: %v\ncheck: %v\nchart: %v", serverErr, checkErr, helmErr)
	}
	if serverErr != nil {
		return false
	}
	var stored v1alpha1.CacheProxy
	succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored))
	if diff := cmp.Diff(stored.Spec, checked.Spec, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the spec (-API server +check):\n%s", diff)
	}
	objects := parseManifest(t, rendered)
	if service := decode[corev1.Service](t, objects["Service/site"]); service.Spec.LoadBalancerSourceRanges != nil {
		accepted := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: cacheName, Namespace: namespace}, Spec: corev1.ServiceSpec{
			Type: service.Spec.Type, Ports: []corev1.ServicePort{{Port: 80}}, LoadBalancerSourceRanges: service.Spec.LoadBalancerSourceRanges,
		}}
		succeed(t, admin.Create(t.Context(), accepted, client.DryRunAll))
	}
	compareWithOperator(t, objects, checked, spec["replicas"] != nil)
	return true
}
