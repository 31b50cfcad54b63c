package document

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// openAPIValidator applies the API server's validator to one value at a time, so that it can stop
// early. On a whole object, that validator takes time quadratic in the number of errors.
type openAPIValidator struct {
	own        validation.SchemaValidator // without the schemas of the value's children
	properties map[string]*openAPIValidator
	element    *openAPIValidator // for a list's items or a map's values
}

func newOpenAPIValidator(props apiextensions.JSONSchemaProps) (v *openAPIValidator, err error) {
	v = &openAPIValidator{properties: map[string]*openAPIValidator{}}
	for name, child := range props.Properties {
		if v.properties[name], err = newOpenAPIValidator(child); err != nil {
			return nil, err
		}
	}
	if props.Items != nil {
		v.element, err = newOpenAPIValidator(*props.Items.Schema)
	} else if props.AdditionalProperties != nil {
		v.element, err = newOpenAPIValidator(*props.AdditionalProperties.Schema)
	}
	if err != nil {
		return nil, err
	}
	props.Properties, props.Items, props.AdditionalProperties = nil, nil, nil
	v.own, _, err = validation.NewSchemaValidator(&props)
	return v, err
}

// validate appends the problems of value, until there are more than an error shows.
func (v *openAPIValidator) validate(path *field.Path, value any, problems field.ErrorList) field.ErrorList {
	// One value of a wrong type causes up to four problems, which become one line.
	if v == nil || len(problems) > 4*maxProblemCount {
		return problems
	}
	isMalformed := false
	for _, problem := range validation.ValidateCustomResource(path, value, v.own) {
		// The validator starts with the value's name, which is empty here.
		problem.Detail = strings.TrimPrefix(problem.Detail, " in body ")
		problems = append(problems, problem)
		isMalformed = isMalformed || problem.Type != field.ErrorTypeRequired
	}
	if isMalformed {
		return problems
	}
	switch value := value.(type) {
	case []any:
		for index, item := range value {
			problems = v.element.validate(path.Index(index), item, problems)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			problems = cmp.Or(v.properties[key], v.element).validate(path.Child(key), value[key], problems)
		}
	}
	return problems
}
