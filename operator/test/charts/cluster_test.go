package charts_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// cluster is a real API server, and a Helm to use on it.
type cluster struct {
	client.Client
	env  *envtest.Environment
	helm helm
}

func TestOnAnAPIServer(t *testing.T) {
	t.Parallel()
	env := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 5 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	config, err := env.Start()
	succeed(t, err)
	t.Cleanup(func() { succeed(t, env.Stop()) })
	admin, err := client.New(config, client.Options{})
	succeed(t, err)
	for _, h := range []helm{helm4, helm3} {
		c := &cluster{admin, env, h}
		t.Run(string(h)+"/SLATE's user installs and finds a cache", c.testSLATE)
		t.Run(string(h)+"/upgrades keep earlier varnish blocks and the scale", c.testUpgrades)
		t.Run(string(h)+"/each good spec upgrades to the next", c.testEverySpec)
		t.Run(string(h)+"/untidy values change no object", c.testUntidyValues)
		t.Run(string(h)+"/each release has a secret of its own, and keeps it", c.testPeerSecret)
		t.Run(string(h)+"/a change of claim is refused with a way to make it", c.testClaimChange)
		t.Run(string(h)+"/notes give the clients' setting", c.testNotes)
		t.Run(string(h)+"/every pod is restricted", c.testPods)
		t.Run(string(h)+"/the operator's CRD is upgraded and kept", c.testCRD)
		t.Run(string(h)+"/the operator has rights only where it works", c.testRoles)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tenant makes a namespace, and returns it with the flags that put Helm there as a user in the groups.
// Without a group, the user has rights in that namespace alone.
func (c *cluster) tenant(t *testing.T, podSecurity string, groups ...string) (string, []string) {
	t.Helper()
	space := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "tenant-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": podSecurity},
	}}
	succeed(t, c.Create(t.Context(), space))
	succeed(t, c.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "tenant", Namespace: space.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: space.Name}},
	}))
	user, err := c.env.AddUser(envtest.User{Name: space.Name, Groups: groups}, nil)
	succeed(t, err)
	config, err := user.KubeConfig()
	succeed(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	succeed(t, os.WriteFile(path, config, 0o600))
	return space.Name, []string{"--kubeconfig", path, "--namespace", space.Name}
}

// validated has Helm check the objects against the cluster's OpenAPI schema, as it does by default.
// That doubles the cost of an install, but only so does an old cluster refuse a field that it lacks.
const validated = "--disable-openapi-validation=false"

func (c *cluster) install(t *testing.T, flags []string, chart, values string, more ...string) string {
	t.Helper()
	return c.helm.run(t, values, slices.Concat([]string{"upgrade", "--install", "--reset-values", "--disable-openapi-validation", "site", chart}, flags, more)...)
}

func (c *cluster) testSLATE(t *testing.T) {
	space, flags := c.tenant(t, "privileged")
	c.install(t, flags, v4cvmfs, readFile(t, "testdata/v4cvmfs-2022.yaml"), validated, "--set",
		"SLATE.Logging.Enabled=true,SLATE.Logging.Server.Name=logs,SLATE.Logging.Server.Port=9200,SLATE.Cluster.Name=example,"+
			"SLATE.Cluster.DNSName=example.example.org,SLATE.Cluster.ClusterID=cluster_abc,SLATE.Instance.ID=instance_Xy-Z,"+
			"SLATE.Metadata.Group=example,SLATE.Metadata.GroupEmail=ops@example.org")
	var deployments appsv1.DeploymentList
	var services corev1.ServiceList
	for _, list := range []client.ObjectList{&deployments, &services} {
		succeed(t, c.List(t.Context(), list, client.InNamespace(space), client.MatchingLabels{"release": "site"}))
	}
	if len(deployments.Items) != 1 || len(services.Items) != 2 {
		t.Fatalf("the label release finds %d Deployments and %d Services", len(deployments.Items), len(services.Items))
	}
	if pod := deployments.Items[0].Spec.Template.Labels; pod["release"] != "site" || pod["instanceID"] != "instance_Xy-Z" {
		t.Errorf("the pod's labels are %v", pod)
	}
}

func (c *cluster) testUpgrades(t *testing.T) {
	space, flags := c.tenant(t, "restricted")
	key := client.ObjectKey{Namespace: space, Name: "site-v4cvmfs"}
	c.install(t, flags, v4cvmfs, "")
	deployment := &appsv1.Deployment{}
	succeed(t, c.Get(t.Context(), key, deployment))
	deployment.Spec.Replicas = new(int32(3))
	succeed(t, c.Update(t.Context(), deployment))

	// Each letter is a block's VCL, and "-" is the empty block.
	for _, step := range []struct{ vcl, want string }{
		{"a", "-"}, {"a", "-"}, {"b", "a-"}, {"a", "b-"}, {"c", "ab-"}, {"d", "cab-"}, {"e", "dcab-"}, {"f", "edcab"},
	} {
		c.install(t, flags, v4cvmfs, fmt.Sprintf("spec: {varnish: {vcl: %s}, access: {destinations: [%[1]s.example.org]}}", step.vcl))
		var configMap corev1.ConfigMap
		succeed(t, c.Get(t.Context(), key, &configMap))
		var got strings.Builder
		for _, block := range *decode[[]v1alpha1.Varnish](t, configMap.Data[workload.FallbackKey]) {
			got.WriteString((block.VCL + "-")[:1])
		}
		if got.String() != step.want {
			t.Fatalf("with VCL %s the fallback is %q, want %q", step.vcl, &got, step.want)
		}
	}
	var after appsv1.Deployment
	succeed(t, c.Get(t.Context(), key, &after))
	if after.Generation != deployment.Generation || *after.Spec.Replicas != 3 {
		t.Errorf("live changes changed the Deployment: %v", after.Spec)
	}
}

func (c *cluster) testEverySpec(t *testing.T) {
	_, flags := c.tenant(t, "privileged")
	// Helm 3 is the one that meets the oldest cluster.
	var more []string
	if c.helm == helm3 {
		more = []string{validated}
	}
	specs := goodSpecs(t)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		t.Run(name, func(t *testing.T) {
			c.install(t, flags, v4cvmfs, encode(t, map[string]any{"spec": specs[name]}), more...)
		})
	}
}

func (c *cluster) testUntidyValues(t *testing.T) {
	space, flags := c.tenant(t, "restricted")
	installed := func(values string) []any {
		c.install(t, flags, v4cvmfs, values)
		deployment, service, policy := &appsv1.Deployment{}, &corev1.Service{}, &networkingv1.NetworkPolicy{}
		for _, object := range []client.Object{deployment, service, policy} {
			succeed(t, c.Get(t.Context(), client.ObjectKey{Namespace: space, Name: "site-v4cvmfs"}, object))
		}
		return []any{deployment.Spec, service.Spec, policy.Spec}
	}
	if diff := cmp.Diff(installed(tidyValues), installed("\ufeff---\r\n"+strings.ReplaceAll(untidyValues, "\n", "\r\n"))); diff != "" {
		t.Error(diff)
	}
}

func (c *cluster) testPeerSecret(t *testing.T) {
	installed := func(space string, flags []string) string {
		c.install(t, flags, v4cvmfs, "")
		var secret corev1.Secret
		succeed(t, c.Get(t.Context(), client.ObjectKey{Namespace: space, Name: "site-v4cvmfs-peers"}, &secret))
		return string(secret.Data["secret"])
	}
	space, flags := c.tenant(t, "restricted")
	first, upgraded, other := installed(space, flags), installed(space, flags), installed(c.tenant(t, "restricted"))
	if len(first) < 32 || upgraded != first || other == first {
		t.Errorf("the secret is %q, after an upgrade %q, and in another release %q", first, upgraded, other)
	}
}

func (c *cluster) testClaimChange(t *testing.T) {
	space, flags := c.tenant(t, "restricted")
	values := func(size string) string {
		return asValues("storage: {disk: {claimPerReplica: {}, size: " + size + "}}")
	}
	// Both take a claim of 9Ti, which the API server spells so, and the chart in Gi.
	c.install(t, flags, v4cvmfs, values("8Ti"))
	c.install(t, flags, v4cvmfs, values("8388600Mi"))
	_, err := c.helm.try(t, values("16Ti"), append([]string{"upgrade", "site", v4cvmfs}, flags...)...)
	wantTexts(t, fmt.Sprint(err), "claims to 18432Gi", "delete statefulset site-v4cvmfs --cascade=orphan")
	succeed(t, c.Delete(t.Context(), &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: space, Name: "site-v4cvmfs"}}))
	c.install(t, flags, v4cvmfs, values("16Ti"))
}

func (c *cluster) testNotes(t *testing.T) {
	space, flags := c.tenant(t, "privileged")
	const clients = "access: {clients: [192.0.2.1]}, "
	for _, n := range []struct {
		chart, values string
		want          []string
	}{
		{v4cvmfs, "", []string{`CVMFS_HTTP_PROXY="http://site-v4cvmfs.` + space + `.svc:6081"`}},
		{v4a, "", []string{`FRONTIER_SERVER="(serverurl=http://site-v4a.` + space + `.svc:6081/atlr)"`}},
		{v4a, readFile(t, "testdata/v4a-2024.yaml"), []string{"status.hostIP", `FRONTIER_SERVER="(serverurl=http://$HOST:6082/atlr)"`}},
		{v4cvmfs, asValues(clients + "expose: {type: NodePort}"), []string{"PORT=$(kubectl", `CVMFS_HTTP_PROXY="http://$HOST:$PORT"`}},
		{v4cvmfs, asValues(clients + "expose: {type: NodePort, nodePort: 30081}"), []string{`CVMFS_HTTP_PROXY="http://$HOST:30081"`}},
		{v4cvmfs, asValues(clients + "expose: {type: LoadBalancer, port: 80}, frontier: {origins: [{url: 'http://a', servlets: ['a*', FrontierProd]}]}"),
			[]string{"status.loadBalancer", `CVMFS_HTTP_PROXY="http://$HOST:80"`, `"(serverurl=http://$HOST:80/FrontierProd)"`}},
		{v4cvmfs, asValues(gateway + ", tls: {certificates: [{name: a}]}"), []string{"--header 'Host: a.example.org'", "HTTPS is on port 8443"}},
		{v4cvmfs, `acl: '"192.0.2.1";'`, []string{"no port is open outside the cluster", "as read: 192.0.2.1\n"}},
	} {
		_, notes, _ := strings.Cut(c.install(t, flags, n.chart, n.values, "--dry-run"), "\nNOTES:\n")
		wantTexts(t, notes, n.want...)
	}
}

func (c *cluster) testPods(t *testing.T) {
	space, _ := c.tenant(t, "restricted")
	for _, chart := range []string{v4cvmfs, operatorChart} {
		objects := c.helm.render(t, chart, "")
		test := decode[corev1.Pod](t, objects["Pod/site-test"])
		for _, spec := range []corev1.PodSpec{test.Spec, decode[appsv1.Deployment](t, objects["Deployment/site"]).Spec.Template.Spec} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod", Namespace: space}, Spec: spec}
			succeed(t, c.Create(t.Context(), pod, client.DryRunAll))
		}
		if labels.SelectorFromSet(decode[corev1.Service](t, objects["Service/site"]).Spec.Selector).Matches(labels.Set(test.Labels)) {
			t.Errorf("%s: the Service selects the test's pod", chart)
		}
	}
}
