package charts_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const tidyValues = `spec:
  replicas: 2
  cvmfs:
    origins:
    - url: http://s1.example.org:8000
  access:
    clients: [192.0.2.0/24, "!192.0.2.7/32", "2001:db8::/32"]
    destinations: ["*.example.org"]
  expose: {type: LoadBalancer, port: 3128, proxyProtocol: {from: [198.51.100.1/32]}}
  networkPolicy: {}
  varnish:
    vcl: |
      sub vcl_recv {
      }
`

// untidyValues mean the same as tidyValues.
var untidyValues = strings.NewReplacer(
	"replicas: 2", `replicas: "2"`, "3128", `"3128"`, "http://s1.example.org:8000", "HTTP://S1.Example.ORG:8000/",
	"192.0.2.0/24", "192.0.2.99/24", "7/32", "7", "1/32]", "1]", "2001:db8::/32", "2001:DB8:0::5/32", "*.example.org", "*.Example.ORG",
).Replace(tidyValues)

func TestValuesMeanTheSameHoweverTheyWereSaved(t *testing.T) {
	slate := readFile(t, "testdata/v4a-2024.yaml")
	eachHelm(t, func(t *testing.T, h helm) {
		for chart, values := range map[string]string{v4cvmfs: tidyValues, v4a: slate, operatorChart: "installCRD: false\nreplicas: 2\n"} {
			want := h.render(t, chart, values)
			for name, saved := range map[string]string{
				"on Windows":                       "\ufeff---\r\n" + strings.ReplaceAll(values, "\n", "\r\n"),
				"between comments and markers":     "# ours\n---\n" + values + "# the end\n---\n",
				"with its whole numbers in quotes": strings.NewReplacer("replicas: 2", `replicas: "2"`, "port: 8000", `port: "8000"`, "3128", `"3128"`).Replace(values),
			} {
				if diff := want.diff(h.render(t, chart, saved)); diff != "" {
					t.Errorf("%s, saved %s:\n%s", chart, name, diff)
				}
			}
		}
	})
}

func TestValuesMeanTheSameHoweverAddressesAreSpelled(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, c := range [][2]string{
			{tidyValues, untidyValues},
			{
				`{acl: '"192.0.2.0"/24; "198.51.100.1"/32;', backends: [{host: s1.example.org}], image: {repository: example.org/a}, spec: {networkPolicy: {}}}`,
				`{acl: '"192.0.2.9"/24; "198.51.100.1";', backends: [{host: S1.Example.ORG/, port: }], image: {repository: example.org/a/}, spec: {networkPolicy: {}}}`,
			},
		} {
			tidy, untidy := h.render(t, v4cvmfs, c[0]), h.render(t, v4cvmfs, c[1])
			// The pod tidies its own document.
			plans := [2]*plan.Plan{}
			for i, objects := range []manifest{tidy, untidy} {
				var err error
				plans[i], err = plan.New(objects.delivered(t))
				succeed(t, err)
				delete(objects, "ConfigMap/site")
			}
			sameRules := cmp.Comparer(func(a, b acl.Rule) bool { return a == b })
			if diff := tidy.diff(untidy) + cmp.Diff(plans[0], plans[1], sameRules, cmp.Transformer("Expression", plan.Hosts.Expression)); diff != "" {
				t.Errorf("%s:\n%s", c[1], diff)
			}
		}
	})
}

func TestWhatYAMLWouldMisreadIsRefusedByName(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, c := range []struct {
			chart, values string
			want          []string
		}{
			{v4cvmfs, "image: {tag: 1.0}", []string{"tag", "string"}},
			{operatorChart, "cacheImage: {tag: 010}", []string{"tag", "string"}},
			{v4cvmfs, "image:\n  # tag: a", []string{"image"}},
			{v4cvmfs, "spec: {site: 1.10}", []string{"site", "string"}},
			{v4cvmfs, "spec: {varnish: {parameters: {http_gzip_support: off}}}", []string{"http_gzip_support", "boolean"}},
			{v4cvmfs, "spec: {varnish: {parameters: {timeout_linger: 0.5}}}", []string{"timeout_linger", "string"}},
			{v4cvmfs, "Site: NO", []string{"Site: YAML reads this value as false. Put it in quotes."}},
			{v4cvmfs, "nodeSelector: {rack: 1.10}", []string{"nodeSelector.rack: YAML reads this value as 1.1."}},
			{v4cvmfs, "Instance: 01\nmonitoring: {es: true}", []string{"Instance: YAML reads this value as 1."}},
			{v4cvmfs, "apiVersion: v1\nkind: Namespace\n---\n" + tidyValues, []string{"apiVersion", "not allowed"}},
		} {
			_, err := h.try(t, c.values, templateArgs(c.chart)...)
			if err == nil || strings.Contains(err.Error(), "nil pointer") {
				t.Fatalf("%s: %v", c.values, err)
			}
			wantTexts(t, err.Error(), c.want...)
		}
	})
}

func TestTheCacheChartsShareTheDefaultsThatTheReferenceGives(t *testing.T) {
	t.Parallel()
	defaults := func(chart string) *map[string]any {
		return decode[map[string]any](t, readFile(t, chart+"/values.yaml"))
	}
	if diff := cmp.Diff(defaults(v4cvmfs), defaults(v4a)); diff != "" {
		t.Error(diff)
	}
}
