package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// A chartValue has a description, or else is a group of values.
type chartValue struct {
	Description string                `json:"description"`
	Properties  map[string]chartValue `json:"properties"`
}

// valuesReference is docs/values.md: each value that a chart's schema admits, with its default.
func valuesReference() []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!-- %s -->\n\n# The charts' values\n\n", notice)
	page.WriteString("Every value of the three [charts](charts.md). Any other key is refused.\n")
	for _, chart := range []struct {
		heading, directory string
		schema             []byte
	}{
		{"v4cvmfs and v4a", "v4cvmfs", cacheValues},
		{"cacheproxy-operator", "cacheproxy-operator", operatorValues},
	} {
		var root chartValue
		check(yaml.Unmarshal(chart.schema, &root))
		defaults := must(yaml.YAMLToJSON(must(os.ReadFile("charts/" + chart.directory + "/values.yaml"))))
		fmt.Fprintf(&page, "\n## %s\n\n| Value | Default | Meaning |\n|---|---|---|\n", chart.heading)
		writeValues(&page, "", root, defaults)
	}
	return page.Bytes()
}

func writeValues(page *bytes.Buffer, prefix string, group chartValue, groupDefault json.RawMessage) {
	var defaults map[string]json.RawMessage
	check(yaml.Unmarshal(groupDefault, &defaults))
	ignoringCase := func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) }
	for _, name := range slices.SortedFunc(maps.Keys(group.Properties), ignoringCase) {
		switch value := group.Properties[name]; {
		case value.Description != "":
			fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, name, code(defaults[name]), value.Description)
		case value.Properties != nil:
			writeValues(page, prefix+name+".", value, defaults[name])
		default:
			check(fmt.Errorf("the value %s%s has no description in operator/cmd/generate/values", prefix, name))
		}
	}
}

func code(value json.RawMessage) string {
	if value == nil {
		return ""
	}
	return "`" + strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(string(value)) + "`"
}
