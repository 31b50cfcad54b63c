package document

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/config/crd"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// rules are the CRD's, in the forms that the API server's libraries take.
type rules struct {
	structure *schema.Structural
	openAPI   *openAPIValidator
	cel       *cel.Validator
}

var loadRules = sync.OnceValues(func() (*rules, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crd.YAML, &definition); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &props, nil); err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	// checkTyping reports a null feature with its line. After that, it is pruned like any other null.
	(&schema.Visitor{Structural: func(node *schema.Structural) bool {
		node.Nullable = false
		return true
	}}).Visit(structure)
	openAPI, err := newOpenAPIValidator(props)
	return &rules{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
})

// admit takes an object through the API server's steps. They work on untyped objects, since a
// typed one has already lost its unknown fields.
func admit(encoded []byte) (*v1alpha1.CacheProxy, error) {
	rules, err := loadRules()
	if err != nil {
		return nil, fmt.Errorf("the embedded CRD: %w", err)
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(encoded); err != nil {
		return nil, err
	}
	if version := object.GetAPIVersion(); version != v1alpha1.GroupVersion.String() {
		return nil, fmt.Errorf("apiVersion: is %q, and must be %s", version, v1alpha1.GroupVersion)
	}
	unstructured.RemoveNestedField(object.Object, "status")
	if problems := rules.check(&object); len(problems) > 0 {
		return nil, describe(problems)
	}
	var cache v1alpha1.CacheProxy
	return &cache, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cache)
}

func (r *rules) check(object *unstructured.Unstructured) field.ErrorList {
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error())}
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, r.structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	var problems field.ErrorList
	for _, path := range unknown[:min(len(unknown), maxProblemCount+1)] {
		problems = append(problems, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	if object.GetName() == "" {
		problems = append(problems, field.Required(field.NewPath("metadata", "name"), ""))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, r.structure)
	defaulting.Default(object.Object, r.structure)
	if len(problems) > 0 {
		return append(problems, r.openAPI.validate(nil, object.Object, nil)...)
	}
	return r.validateChanges(object.Object)
}

func (r *rules) validate(object map[string]any) field.ErrorList {
	if problems := r.openAPI.validate(nil, object, nil); len(problems) > 0 {
		// The CEL rules count on the types and the bounds.
		return problems
	}
	// The object is its own old version, so it passes the rules that a stored object is exempt from.
	problems, _ := r.cel.Validate(context.Background(), nil, r.structure, object, object, celconfig.RuntimeCELCostBudget)
	return problems
}
