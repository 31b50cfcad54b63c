package charts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

func TestTheOperatorsValuesReachItsFlags(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		objects := h.render(t, operatorChart, "{cacheImage: {repository: registry.example.org/cache/, tag: '20270101'}, namespaces: [a, b]}")
		container := decode[appsv1.Deployment](t, objects["Deployment/site"]).Spec.Template.Spec.Containers[0]
		wantTexts(t, container.Image+" "+strings.Join(container.Args, " "), "localhost/cacheproxy-operator:"+version.Version,
			"--cache-image=registry.example.org/cache:20270101", "--namespaces=a,b", "--operator-namespace="+namespace)
		h.refuses(t, operatorChart, "namespace: [a]", "namespace")
	})
}

func TestAClusterThatIsTooOldIsRefused(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		h.run(t, "", "template", operatorChart)
		_, err := h.try(t, "", "template", operatorChart, "--kube-version=1.30.3", "--api-versions=apps/v1/Deployment")
		wantTexts(t, fmt.Sprint(err), "need Kubernetes 1.31")
		h.run(t, "", "template", v4cvmfs)
		_, err = h.try(t, "", "template", v4cvmfs, "--kube-version=1.20.3", "--api-versions=apps/v1/Deployment")
		wantTexts(t, fmt.Sprint(err), "needs Kubernetes 1.21")
	})
}

func (c *cluster) testCRD(t *testing.T) {
	_, flags := c.tenant(t, "restricted", "system:masters")
	definition := &unstructured.Unstructured{}
	definition.SetAPIVersion("apiextensions.k8s.io/v1")
	definition.SetKind("CustomResourceDefinition")
	key := client.ObjectKey{Name: "cacheproxies.cacheproxy.dev"}
	wantShortName := func(when, want string) {
		t.Helper()
		succeed(t, c.Get(t.Context(), key, definition))
		if got, _, _ := unstructured.NestedStringSlice(definition.Object, "spec", "names", "shortNames"); len(got) != 1 || got[0] != want {
			t.Errorf("%s the short names are %v, want %s", when, got, want)
		}
	}

	older := t.TempDir()
	succeed(t, os.CopyFS(older, os.DirFS(operatorChart)))
	path := filepath.Join(older, "generated", "crd.yaml")
	succeed(t, os.WriteFile(path, []byte(strings.Replace(readFile(t, path), "- cpx", "- older", 1)), 0o600))
	c.install(t, flags, older, "", validated)
	wantShortName("once installed", "older")
	c.install(t, flags, operatorChart, "")
	wantShortName("once upgraded", "cpx")
	c.helm.run(t, "", append([]string{"uninstall", "site"}, flags...)...)
	wantShortName("once uninstalled", "cpx")
	if definition.GetDeletionTimestamp() != nil {
		t.Error("uninstalling deletes the CRD")
	}
	c.install(t, flags, operatorChart, "")

	succeed(t, c.Delete(t.Context(), definition))
	eventually(t, "the CRD is gone", func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, key, definition)
		return err != nil, client.IgnoreNotFound(err)
	})
}

func (c *cluster) testRoles(t *testing.T) {
	own, flags := c.tenant(t, "restricted", "system:masters")
	watched, _ := c.tenant(t, "restricted")
	// want waits, since the API server's view of roles lags a little.
	want := func(allowed bool, space, verb, group, resource string) {
		t.Helper()
		resource, subresource, _ := strings.Cut(resource, "/")
		eventually(t, strings.Join([]string{"the right to", verb, resource, subresource, "in", space, "is as wanted"}, " "), func(ctx context.Context) (bool, error) {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:" + own + ":site-cacheproxy-operator",
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: space, Verb: verb, Group: group, Resource: resource, Subresource: subresource,
				},
			}}
			err := c.Create(ctx, review)
			return review.Status.Allowed == allowed, err
		})
	}
	wantRole := func(file, space string) {
		t.Helper()
		for _, rule := range decode[rbacv1.Role](t, readFile(t, "../../../config/rbac/"+file)).Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					want(true, space, verb, rule.APIGroups[0], resource)
				}
			}
		}
	}

	c.install(t, flags, operatorChart, "installCRD: false")
	wantRole("role.yaml", "")
	wantRole("leader_election_role.yaml", own)
	want(false, own, "get", "", "secrets")

	c.install(t, flags, operatorChart, "{installCRD: false, namespaces: ["+watched+"]}")
	wantRole("role.yaml", watched)
	want(false, "default", "create", "apps", "deployments")

	c.install(t, flags, operatorChart, "{installCRD: false, listNodes: false, namespaces: ["+watched+"]}")
	want(false, "", "list", "", "nodes")
}

func eventually(t *testing.T, what string, condition wait.ConditionWithContextFunc) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, condition); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}
