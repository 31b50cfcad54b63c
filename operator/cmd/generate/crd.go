package main

import (
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/config/crd"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

type schemaProps = apiextensionsv1.JSONSchemaProps

// kubernetesTypes are the fields, by name, whose parts Kubernetes itself documents.
var kubernetesTypes = map[string]string{
	"affinity":                  "Affinity",
	"tolerations":               "list of Toleration",
	"topologySpreadConstraints": "list of TopologySpreadConstraint",
	"conditions":                "list of Condition",
}

// completeCRD returns controller-gen's CRD with the rules that follow from the Go types.
func completeCRD() *apiextensionsv1.CustomResourceDefinition {
	var definition apiextensionsv1.CustomResourceDefinition
	check(yaml.Unmarshal(crd.YAML, &definition))
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	spec := root.Properties["spec"]
	addDerivedRules(&spec, reflect.TypeFor[v1alpha1.CacheProxySpec]())
	root.Properties["spec"] = spec
	return &definition
}

// marshalCRD omits the status, as controller-gen does.
func marshalCRD(definition *apiextensionsv1.CustomResourceDefinition) []byte {
	object := must(runtime.DefaultUnstructuredConverter.ToUnstructured(definition))
	delete(object, "status")
	return append([]byte("---\n"), toYAML(object)...)
}

// element is the schema of a list's items or a map's values, and otherwise nil.
func element(props *schemaProps) *schemaProps {
	switch {
	case props.Items != nil:
		return props.Items.Schema
	case props.AdditionalProperties != nil:
		return props.AdditionalProperties.Schema
	}
	return nil
}

func isQuantity(props *schemaProps) bool {
	return props.XIntOrString && props.Pattern != ""
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(text), " ")
}
