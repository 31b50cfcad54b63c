package main

import (
	_ "embed"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

var (
	//go:embed values/cache.yaml
	cacheValues []byte
	//go:embed values/operator.yaml
	operatorValues []byte
)

// jsonSchema is the part of JSON Schema that Helm reports well. Patterns and required fields are
// left to the templates, which have the CRD's messages and also see the translated SLATE keys.
type jsonSchema struct {
	Description          string                 `json:"description,omitempty"`
	Type                 []string               `json:"type"`
	Enum                 []apiextensionsv1.JSON `json:"enum,omitempty"`
	Pattern              string                 `json:"pattern,omitempty"`
	Minimum              *float64               `json:"minimum,omitempty"`
	Maximum              *float64               `json:"maximum,omitempty"`
	MinLength            *int64                 `json:"minLength,omitempty"`
	MaxLength            *int64                 `json:"maxLength,omitempty"`
	MinItems             *int64                 `json:"minItems,omitempty"`
	MaxItems             *int64                 `json:"maxItems,omitempty"`
	MaxProperties        *int64                 `json:"maxProperties,omitempty"`
	Items                *jsonSchema            `json:"items,omitempty"`
	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	AdditionalProperties json.RawMessage        `json:"additionalProperties,omitempty"`
}

func newJSONSchema(props *schemaProps, describe bool) *jsonSchema {
	s := &jsonSchema{
		Type: []string{props.Type}, Enum: props.Enum,
		Minimum: props.Minimum, Maximum: props.Maximum,
		MinLength: props.MinLength, MaxLength: props.MaxLength,
		MinItems: props.MinItems, MaxItems: props.MaxItems, MaxProperties: props.MaxProperties,
	}
	if describe {
		s.Description = oneLine(props.Description)
	}
	switch {
	case props.XIntOrString:
		s.Type = []string{"integer", "string"}
	case props.Type == "integer":
		// SLATE rewrites values files, so a number may come quoted.
		s.Type, s.Pattern = []string{"integer", "string"}, "^-?[0-9]+$"
	case props.Items != nil:
		s.Items = newJSONSchema(props.Items.Schema, describe)
	case props.AdditionalProperties != nil:
		s.AdditionalProperties = must(json.Marshal(newJSONSchema(props.AdditionalProperties.Schema, describe).orNull()))
	case props.Type == "object":
		s.AdditionalProperties = json.RawMessage("false")
		s.Properties = map[string]*jsonSchema{}
		for name, child := range props.Properties {
			s.Properties[name] = newJSONSchema(&child, describe && kubernetesTypes[name] == "").orNull()
		}
	}
	return s
}

// orNull accepts a key with no value. The templates drop it, or reject it if it is a feature's.
func (s *jsonSchema) orNull() *jsonSchema {
	s.Type = append(s.Type, "null")
	if s.Enum != nil {
		s.Enum = append(slices.Clone(s.Enum), apiextensionsv1.JSON{Raw: []byte("null")})
	}
	return s
}

// valuesSchema is a values.schema.json: the YAML of a schema, with further properties.
func valuesSchema(source []byte, extra map[string]*jsonSchema) []byte {
	var schema, properties map[string]json.RawMessage
	check(yaml.Unmarshal(source, &schema))
	check(json.Unmarshal(schema["properties"], &properties))
	for name, property := range extra {
		properties[name] = must(json.Marshal(property))
	}
	schema["properties"] = must(json.Marshal(properties))
	schema["$comment"] = must(json.Marshal(notice))
	return append(must(json.MarshalIndent(schema, "", "  ")), '\n')
}
