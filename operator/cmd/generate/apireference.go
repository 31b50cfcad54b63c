package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// apiReference is docs/api.md: a table for each object of the spec and the status.
func apiReference(root *schemaProps) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!-- %s -->\n\n# The CacheProxy API\n\n", notice)
	page.WriteString("Every field of `kind: CacheProxy`, `apiVersion: cacheproxy.dev/v1alpha1`. The operator, `cacheproxy serve` and\n" +
		"the [charts](charts.md) take the same `spec`, and refuse the same mistakes.\n")
	writeRules(&page, root)
	for _, name := range []string{"spec", "status"} {
		props := root.Properties[name]
		writeObject(&page, name, &props)
	}
	return page.Bytes()
}

func writeObject(page *bytes.Buffer, path string, props *schemaProps) {
	fmt.Fprintf(page, "\n## %s\n\n%s\n\n| Field | Type | Meaning | Limits |\n|---|---|---|---|\n", path, oneLine(props.Description))
	names := slices.Sorted(maps.Keys(props.Properties))
	for _, name := range names {
		child := props.Properties[name]
		kind, bounds := typeName(&child), limits(&child)
		if known := kubernetesTypes[name]; known != "" {
			kind = "Kubernetes' " + known
		} else if section, object := subsection(path+"."+name, &child); object != nil {
			kind = fmt.Sprintf("[%s](#%s)", kind, strings.NewReplacer(".", "", "[]", "").Replace(strings.ToLower(section)))
		}
		if slices.Contains(props.Required, name) {
			bounds = slices.Insert(bounds, 0, "required")
		}
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", name, kind, cell(meaning(&child)), cell(strings.Join(bounds, "; ")))
	}
	writeRules(page, props)
	for _, name := range names {
		child := props.Properties[name]
		if section, object := subsection(path+"."+name, &child); object != nil && kubernetesTypes[name] == "" {
			writeObject(page, section, object)
		}
	}
}

// subsection is the object that a field holds, alone or in a list, and its heading.
func subsection(path string, props *schemaProps) (string, *schemaProps) {
	if each := element(props); each != nil {
		path, props = path+"[]", each
	}
	if props.Properties == nil {
		return "", nil
	}
	return path, props
}

func writeRules(page *bytes.Buffer, props *schemaProps) {
	rules := slices.DeleteFunc(slices.Clone(props.XValidations), isNullFeatureRule)
	if len(rules) > 0 {
		page.WriteString("\nRules:\n\n")
	}
	for _, rule := range rules {
		page.WriteString("- ")
		if rule.FieldPath != "" {
			fmt.Fprintf(page, "`%s`: ", rule.FieldPath[1:])
		}
		fmt.Fprintf(page, "%s.\n", strings.ReplaceAll(ruleMessage(rule), "%d", "*n* "))
	}
}

func typeName(props *schemaProps) string {
	switch {
	case isQuantity(props):
		return "quantity"
	case props.XIntOrString:
		return "integer or string"
	case props.Items != nil:
		return "list of " + typeName(element(props))
	case props.AdditionalProperties != nil:
		return "map of " + typeName(element(props))
	}
	return props.Type
}

func meaning(props *schemaProps) string {
	text := props.Description
	if props.Items != nil && element(props).Type == "string" {
		text += " " + element(props).Description
	}
	if props.Default != nil {
		text += fmt.Sprintf(" Default: `%s`.", bytes.Trim(props.Default.Raw, `"`))
	}
	return oneLine(text)
}

func limits(props *schemaProps) []string {
	var found, choices []string
	if props.Nullable {
		found = append(found, "not null")
	}
	for _, choice := range props.Enum {
		choices = append(choices, fmt.Sprintf("`%s`", bytes.Trim(choice.Raw, `"`)))
	}
	if choices != nil {
		found = append(found, strings.Join(choices, ", "))
	}
	if props.Minimum != nil && props.Maximum != nil {
		found = append(found, fmt.Sprintf("%.0f to %.0f", *props.Minimum, *props.Maximum))
	}
	found = slices.Concat(found, span(props.MinLength, props.MaxLength, "characters"),
		span(props.MinItems, props.MaxItems, "items"), span(nil, props.MaxProperties, "entries"))
	if props.Properties == nil {
		for _, rule := range props.XValidations {
			if rule.Message == redundancyMessage {
				found = append(found, "[no entry that a wider one already admits](exposure.md#who-is-served)")
			} else {
				found = append(found, ruleMessage(rule))
			}
		}
	}
	if each := element(props); each != nil && each.MaxLength != nil {
		found = append(found, "each "+span(each.MinLength, each.MaxLength, "characters")[0])
	}
	return found
}

func span(least, most *int64, unit string) []string {
	switch {
	case most == nil:
		return nil
	case least == nil:
		return []string{fmt.Sprintf("at most %d %s", *most, unit)}
	}
	return []string{fmt.Sprintf("%d to %d %s", *least, *most, unit)}
}

// cell keeps Markdown from reading a table cell's text.
func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace(text)
}
