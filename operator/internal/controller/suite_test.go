package controller_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/controller"
)

const configDir = "../../../config/"

// All tests share one API server. It has no kubelet and no controllers, so tests play their parts.
var (
	cluster *envtest.Environment
	admin   client.Client
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	cluster = &envtest.Environment{
		CRDDirectoryPaths:        []string{configDir + "crd/bases"},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
		ErrorIfCRDPathMissing:    true,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	// OpenShift has this on.
	cluster.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	config, err := cluster.Start()
	if err == nil {
		err = errors.Join(v1alpha1.AddToScheme(scheme.Scheme), monitoringv1.AddToScheme(scheme.Scheme), apiextensionsv1.AddToScheme(scheme.Scheme))
	}
	if err == nil {
		admin, err = client.New(config, client.Options{FieldOwner: "admin", FieldValidation: metav1.FieldValidationStrict})
	}
	if err == nil {
		m.Run()
	}
	if err := errors.Join(err, cluster.Stop()); err != nil {
		log.Fatal(err)
	}
}

// site is one test's namespace, in which the user of the same name has the operator's roles.
type site struct {
	*testing.T
	namespace string
}

func newSite(t *testing.T) site {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "site-"}}
	s := site{T: t}
	s.must(admin.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	// Node ports and cluster addresses are shared by all tests.
	t.Cleanup(func() {
		s.must(admin.DeleteAllOf(context.Background(), &corev1.Service{}, client.InNamespace(s.namespace)))
	})
	s.grant("role.yaml", s.namespace)
	s.grant("leader_election_role.yaml", s.namespace)
	return s
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) rules(file string) []rbacv1.PolicyRule {
	s.Helper()
	content, err := os.ReadFile(configDir + "rbac/" + file)
	s.must(err)
	var role rbacv1.ClusterRole
	s.must(yaml.UnmarshalStrict(content, &role))
	return role.Rules
}

// grant gives a user the rules of a file of config/rbac, in this namespace.
func (s site) grant(file, user string) {
	s.Helper()
	name := s.meta(user + "-" + file)
	s.must(admin.Create(s.Context(), &rbacv1.Role{ObjectMeta: name, Rules: s.rules(file)}))
	s.must(admin.Create(s.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
	}))
}

func (s site) grantClusterWide() {
	s.Helper()
	name := metav1.ObjectMeta{Name: s.namespace}
	s.must(admin.Create(s.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: s.rules("role.yaml")}))
	s.must(admin.Create(s.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: s.namespace}},
	}))
}

// operator is a running manager, and the record of what it asked of the API server.
type operator struct {
	stop    func()
	elected <-chan struct{}

	mutex     sync.Mutex
	writes    []string
	forbidden []string
}

// startOperator watches this namespace, unless the options are changed.
func (s site) startOperator(changes ...func(*controller.Options)) *operator {
	s.Helper()
	options := controller.Options{
		CacheImage: "example.org/cache:1", Namespace: s.namespace, Namespaces: []string{s.namespace}, LeaseName: "operator",
		UpgradeTimeout: time.Hour, Recheck: 300 * time.Millisecond, MetricsAddress: "0", ProbeAddress: "0",
	}
	for _, change := range changes {
		change(&options)
	}
	o := &operator{}
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = s.namespace
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{o, next} })
	manager, err := controller.NewManager(config, options)
	s.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- manager.Start(ctx) }()
	o.elected = manager.Elected()
	o.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Errorf("the operator failed: %v", err)
		}
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if len(o.forbidden) > 0 {
			s.Errorf("the operator's roles do not allow %q", o.forbidden)
		}
	})
	s.Cleanup(o.stop)
	return o
}

// writesAbout lists the writes, events included, that name a cache, and forgets all writes so far.
func (o *operator) writesAbout(name string) []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	writes := o.writes
	o.writes = nil
	var about []string
	for _, write := range writes {
		if request, body, _ := strings.Cut(write, "\n"); strings.Contains(request+body, name) {
			about = append(about, request)
		}
	}
	return about
}

type recorder struct {
	*operator
	next http.RoundTripper
}

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var sent, refusal []byte
	if request.GetBody != nil {
		body, _ := request.GetBody()
		sent, _ = io.ReadAll(body)
	}
	if response.StatusCode == http.StatusForbidden {
		refusal, _ = io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(refusal))
	}
	line := request.Method + " " + request.URL.Path
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if request.Method != http.MethodGet {
		r.writes = append(r.writes, fmt.Sprintf("%s: %s\n%s", line, response.Status, sent))
	}
	// A namespaced install has no right to nodes. A role takes a moment to reach the authorizer, so
	// a refusal counts only if the same request never passed.
	r.forbidden = slices.DeleteFunc(r.forbidden, func(refused string) bool { return refused == line })
	if bytes.Contains(refusal, []byte(" cannot ")) && line != "GET /api/v1/nodes" {
		r.forbidden = append(r.forbidden, line)
	}
	return response, nil
}
