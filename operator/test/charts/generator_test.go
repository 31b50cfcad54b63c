package charts_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// specGenerator derives specs from the good ones, which together use every field.
type specGenerator struct {
	random  *rand.Rand
	specs   []map[string]any
	schemas map[string]*apiextensionsv1.JSONSchemaProps // by path; a list's is that of its items
	// locations are the values in the specs, by path. That of a list's item ends in "[]".
	locations map[string][]location
}

// location is a value in a spec. Each step is a map's key or a list's index.
type location struct {
	spec  map[string]any
	steps []any
	value any
}

func newSpecGenerator(t *testing.T, random *rand.Rand) *specGenerator {
	t.Helper()
	g := &specGenerator{random: random, schemas: map[string]*apiextensionsv1.JSONSchemaProps{}, locations: map[string][]location{}}
	eachField(t, func(path string, props *apiextensionsv1.JSONSchemaProps) { g.schemas[path] = props })
	specs := goodSpecs(t)
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		g.specs = append(g.specs, specs[name])
		g.addLocations(specs[name], "spec", nil, specs[name])
	}
	return g
}

func (g *specGenerator) addLocations(spec map[string]any, path string, steps []any, value any) {
	if len(steps) > 0 {
		g.locations[path] = append(g.locations[path], location{spec, slices.Clone(steps), value})
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			g.addLocations(spec, path+"."+key, append(steps, key), value[key])
		}
	case []any:
		for index, item := range value {
			g.addLocations(spec, path+"[]", append(steps, index), item)
		}
	}
}

// absent is the value by which replaceValue deletes a key.
type absent struct{}

// replaceValue returns a copy of a spec with a value at the steps. It creates missing parents.
func replaceValue(spec map[string]any, steps []any, value any) map[string]any {
	var replace func(parent any, steps []any) any
	replace = func(parent any, steps []any) any {
		if len(steps) == 0 {
			return value
		}
		if key, isKey := steps[0].(string); isKey {
			fields, _ := parent.(map[string]any)
			changed := map[string]any{}
			maps.Copy(changed, fields)
			changed[key] = replace(fields[key], steps[1:])
			maps.DeleteFunc(changed, func(_ string, child any) bool { return child == absent{} })
			return changed
		}
		items, _ := parent.([]any)
		index := steps[0].(int)
		if items = slices.Clone(items); index >= len(items) {
			index, items = len(items), append(items, nil)
		}
		items[index] = replace(items[index], steps[1:])
		return slices.DeleteFunc(items, func(item any) bool { return item == absent{} })
	}
	return runtime.DeepCopyJSON(replace(spec, steps).(map[string]any))
}

func pick[T any](random *rand.Rand, choices []T) T {
	return choices[random.IntN(len(choices))]
}

// generateNulls returns, for each path, a spec in which that value is null.
func (g *specGenerator) generateNulls() (specs []map[string]any) {
	for _, path := range slices.Sorted(maps.Keys(g.locations)) {
		target := pick(g.random, g.locations[path])
		specs = append(specs, replaceValue(target.spec, target.steps, nil))
	}
	return specs
}

// generateChanges returns specs in which one or two values are replaced, or taken from another spec.
func (g *specGenerator) generateChanges(count int) (specs []map[string]any) {
	paths := slices.Sorted(maps.Keys(g.locations))
	for range count {
		path := pick(g.random, paths)
		target := pick(g.random, g.locations[path])
		spec := replaceValue(target.spec, target.steps, g.generateValue(path))
		if g.random.IntN(2) == 0 {
			other := pick(g.random, g.specs)
			key := pick(g.random, slices.Sorted(maps.Keys(other)))
			spec = replaceValue(spec, []any{key}, other[key])
		}
		specs = append(specs, spec)
	}
	return specs
}

// generateValue returns a value of any type, or one at a bound of the path's schema. It returns no
// integer in quotes, which only the charts accept, for SLATE.
func (g *specGenerator) generateValue(path string) any {
	choices := []any{absent{}, pick(g.random, g.locations[path]).value}
	props := g.schemas[strings.ReplaceAll(path, "[]", "")]
	switch {
	case props == nil || g.random.IntN(3) == 0:
		choices = []any{
			nil, true, false, "", "a", "a b", "\u00e9", 0.0, 1.0, -1.0, 0.5, 1e10,
			[]any{}, []any{nil}, []any{"a"}, map[string]any{}, map[string]any{"unknown": "a"}, map[string]any{"unknown": nil},
		}
	case props.Minimum != nil && props.Maximum != nil:
		choices = append(choices, *props.Minimum-1, *props.Minimum, *props.Maximum, *props.Maximum+1)
	case props.Type == "integer":
		choices = append(choices, 0.0, -1.0, 1000.0, 1e10, 1e19)
	case props.MaxLength != nil:
		choices = append(choices, "", strings.Repeat("a", int(*props.MaxLength)), strings.Repeat("a", int(*props.MaxLength)+1))
	case props.XIntOrString:
		choices = append(choices, 0.0, "0", "", "1Mi", "64Mi", "1.5Gi", ".5Gi", "+2Gi", "-1Gi", "2e9", "1e100", "100m", "16Ti", "17Ti", 2e9)
	case props.Type == "object":
		choices = append(choices, map[string]any{})
	}
	return pick(g.random, choices)
}

// generateAddressLists returns LoadBalancers whose ranges overlap often.
func (g *specGenerator) generateAddressLists(count int) (specs []map[string]any) {
	generateList := func(maxLength int, signs ...string) (list []any) {
		for range 1 + g.random.IntN(maxLength) {
			address, bitCount := fmt.Sprintf("192.0.2.%d", g.random.IntN(32)), 32
			if g.random.IntN(4) == 0 {
				address, bitCount = fmt.Sprintf("2001:DB8::%x", g.random.IntN(32)), 128
			}
			length := pick(g.random, []string{"", fmt.Sprint("/", bitCount-g.random.IntN(6)), fmt.Sprint("/", bitCount-2-g.random.IntN(3))})
			list = append(list, pick(g.random, signs)+address+length)
		}
		return list
	}
	for range count {
		spec := map[string]any{
			"cvmfs": map[string]any{}, "networkPolicy": map[string]any{}, "expose": map[string]any{"type": "LoadBalancer"},
			"access": map[string]any{"clients": generateList(8, "", "", "", "!", "! ")},
		}
		for _, steps := range [][]any{{"monitoring", "snmp", "sources"}, {"expose", "proxyProtocol", "from"}} {
			if g.random.IntN(3) == 0 {
				spec = replaceValue(spec, steps, generateList(3, "", "", "!"))
			}
		}
		if g.random.IntN(2) == 0 {
			spec = replaceValue(spec, []any{"access", "deny"}, generateList(3, ""))
		}
		specs = append(specs, spec)
	}
	return specs
}
