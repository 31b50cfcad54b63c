package workload_test

import (
	"encoding/json"
	"reflect"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/config/crd"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func TestAPodMakesTheSamePlanFromTheDocumentAsFromTheSpec(t *testing.T) {
	awkward := parse("cvmfs: {}")
	awkward.Spec.Site = "null"
	awkward.Spec.Varnish.VCL = "  # é \"{{ x }}\" \t\r\n---\nkind: CacheProxy\n...\n\n"
	for _, cache := range []*v1alpha1.CacheProxy{awkward, load("minimal"), load("hostport"), load("everything"), load("stateful"), load("gateway")} {
		delivered := must(document.Parse(must(workload.Document(cache))))
		if got, want := must(plan.New(delivered)), must(plan.New(cache)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", cache.Name, got, want)
		}
	}
}

func TestTheDocumentHoldsNoDefaultOfTheCRD(t *testing.T) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crd.YAML, &definition); err != nil {
		t.Fatal(err)
	}
	var walk func(path string, schema apiextensionsv1.JSONSchemaProps, value any)
	walk = func(path string, schema apiextensionsv1.JSONSchemaProps, value any) {
		if schema.Default != nil && string(schema.Default.Raw) == string(must(json.Marshal(value))) {
			t.Errorf("%s holds its default", path)
		}
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, schema.Properties[name], field)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", *schema.Items.Schema, item)
			}
		}
	}
	for _, name := range []string{"everything", "stateful", "gateway"} {
		var delivered map[string]any
		if err := yaml.Unmarshal(must(workload.Document(load(name))), &delivered); err != nil {
			t.Fatal(err)
		}
		walk(name, *definition.Spec.Versions[0].Schema.OpenAPIV3Schema, delivered)
	}
}
