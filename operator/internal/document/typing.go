package document

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// NullFeatureMessage follows the name of a feature that is null, here, in the CRD and in the charts.
const NullFeatureMessage = "is empty, which means off: give it its fields or {} to turn it on, or else remove the line"

// IsFeature reports whether a field of this type turns a feature on by being present.
func IsFeature(fieldType reflect.Type) bool {
	return fieldType.Kind() == reflect.Pointer && fieldType.Elem().Kind() == reflect.Struct &&
		fieldType.Elem().PkgPath() == reflect.TypeFor[v1alpha1.CacheProxy]().PkgPath()
}

// GetJSONName returns the name that a struct field has in a document.
func GetJSONName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// checkTyping refuses what YAML would read otherwise than its writer meant. An API server cannot,
// since it never sees the text. The roots are the text's documents.
func checkTyping(text []byte, roots []*yaml.Node, warn func(error)) error {
	file := source{exclamationMarks: findExclamationMarks(text)}
	for _, root := range roots {
		file.checkObject(root)
	}
	if len(file.warnings) > 0 {
		warn(truncateError(errors.Join(file.warnings...)))
	}
	return errors.Join(file.slips...)
}

// FindNullFeatures returns the paths of the features that a manifest sets to null.
func FindNullFeatures(manifest []byte) []string {
	// A manifest that cannot be read has no roots, and so no features.
	roots, _ := decodeWithinLimits(manifest)
	var file source
	for _, root := range roots {
		file.checkObject(root)
	}
	return file.nullFeatures
}

// source is a file, and the slips that were found in it.
type source struct {
	exclamationMarks map[position]bool
	slips, warnings  []error
	nullFeatures     []string
}

type position struct{ line, column int }

// findExclamationMarks reads the text, since the parser keeps no trace of a lone "!".
func findExclamationMarks(text []byte) map[position]bool {
	found := map[position]bool{}
	current := position{line: 1}
	for _, character := range string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))) {
		current.column++
		switch character {
		case '!':
			found[current] = true
		case '\n', '\r', '\u0085', '\u2028', '\u2029':
			current = position{line: current.line + 1}
		}
	}
	return found
}

func (s *source) checkObject(object *yaml.Node) {
	switch valueOf(object, "kind").Value {
	case v1alpha1.Kind:
		s.check(valueOf(object, "spec"), reflect.TypeFor[v1alpha1.CacheProxySpec](), "spec")
	case kindList:
		for _, item := range valueOf(object, "items").Content {
			s.checkObject(resolveAlias(item))
		}
	}
}

// check walks a node beside the Go type that it will become.
func (s *source) check(node *yaml.Node, kind reflect.Type, path string) {
	switch {
	case len(s.slips) > maxProblemCount:
	case kind == reflect.TypeFor[v1alpha1.AddressRule]() && s.exclamationMarks[position{node.Line, node.Column}]:
		// YAML drops a lone "!", which would allow the very range that was to be excluded.
		s.slips = append(s.slips, newLineError(node, path, "YAML removes an unquoted !: "+exclusionAdvice))
	case kind == reflect.TypeFor[v1alpha1.AddressRange]() && s.exclamationMarks[position{node.Line, node.Column}]:
		// In a flow list, YAML drops the whole entry.
		s.slips = append(s.slips, newLineError(node, path, "takes an address or a range with no ! in front"))
	case IsFeature(kind) && node.Tag == "!!null" && node.Value == "":
		s.slips = append(s.slips, newLineError(node, path, NullFeatureMessage))
	case IsFeature(kind) && node.Tag == "!!null":
		// An explicit null is deliberate, but Helm and the API server cannot tell it from an empty value.
		s.warnings = append(s.warnings, newLineError(node, path, NullFeatureMessage))
		s.nullFeatures = append(s.nullFeatures, path)
	case kind.Kind() == reflect.Pointer:
		s.check(node, kind.Elem(), path)
	case kind.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			s.check(resolveAlias(item), kind.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case kind.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		for field := range kind.Fields() {
			name := GetJSONName(field)
			if value := valueOf(node, name); !value.IsZero() {
				s.check(value, field.Type, path+"."+name)
			}
		}
	}
}

func newLineError(node *yaml.Node, path, advice string) error {
	return fmt.Errorf("line %d: %s: %s", node.Line, path, advice)
}

// valueOf returns a mapping's value for a key, or else a zero node. It follows aliases and merge keys.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	var merged []*yaml.Node
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		switch name, value := resolveAlias(mapping.Content[i]), resolveAlias(mapping.Content[i+1]); {
		case name.Value == key:
			return value
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		if value := valueOf(resolveAlias(other), key); !value.IsZero() {
			return value
		}
	}
	return &yaml.Node{}
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
