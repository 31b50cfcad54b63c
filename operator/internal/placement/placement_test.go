package placement_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/config/crd"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/placement"
)

func node(vendor, family, id, rack string) labels.Set {
	return labels.Set{placement.LabelVendor: vendor, placement.LabelFamily: family, placement.LabelID: id, "rack": rack}
}

var nodes = map[string]labels.Set{
	"haswell":    node("Intel", "6", "63", "a"),
	"skylake":    node("Intel", "6", "85", "b"),
	"icelake":    node("Intel", "6", "106", "c"),
	"diamond":    node("Intel", "19", "1", "a"),
	"desktop":    node("Intel", "6", "151", "a"),
	"milan":      node("AMD", "25", "1", "a"),
	"ryzen":      node("AMD", "25", "33", "a"),
	"unlabelled": {"rack": "a"},
}

// matches reads a term of In requirements as the scheduler does.
func matches(term corev1.NodeSelectorTerm, node labels.Set) bool {
	return len(term.MatchExpressions) > 0 && !slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
		return !slices.Contains(r.Values, node[r.Key])
	})
}

func nodesWhere(fits func(labels.Set) bool) string {
	var names []string
	for name, node := range nodes {
		if fits(node) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func parse(t *testing.T, text string) *v1alpha1.Placement {
	t.Helper()
	var where v1alpha1.Placement
	if err := yaml.UnmarshalStrict([]byte(text), &where); err != nil {
		t.Fatal(err)
	}
	return &where
}

func TestRequiredProcessorsAndTheUsersTermsHoldTogether(t *testing.T) {
	terms := func(list string) string {
		return "\naffinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + list + "]}}}"
	}
	rack := func(name string) string {
		return "{matchExpressions: [{key: rack, operator: In, values: [" + name + "]}]}"
	}
	for text, want := range map[string]string{
		"cpu: {required: true}":                                          "diamond haswell icelake skylake",
		"cpu: {required: true, minGeneration: CascadeLake}":              "diamond icelake skylake",
		"cpu: {required: true, generation: Skylake}":                     "skylake",
		"cpu: {required: true, type: EPYC}":                              "milan",
		"cpu: {required: true}" + terms(rack("a")+","+rack("b")):         "diamond haswell skylake",
		"cpu: {required: true}" + terms("{},"+rack("c")):                 "icelake",
		"cpu: {required: true, type: Any}" + terms(rack("b")):            "skylake",
		"cpu: {required: false, generation: IceLake}" + terms(rack("b")): "skylake",
	} {
		where := parse(t, text)
		required := placement.Affinity(where).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		got := nodesWhere(func(node labels.Set) bool {
			return slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool { return matches(term, node) })
		})
		if got != want {
			t.Errorf("%s: fits %q, want %q", text, got, want)
		}
		if where.Affinity != nil {
			continue
		}
		got = nodesWhere(func(node labels.Set) bool {
			return slices.ContainsFunc(placement.Selectors(where.CPU), func(selector labels.Selector) bool { return selector.Matches(node) })
		})
		if got != want {
			t.Errorf("%s: the selectors find %q, want %q", text, got, want)
		}
	}
}

func TestByDefaultNewerXeonsArePreferredAndNoNodeIsRuledOut(t *testing.T) {
	affinity := placement.Affinity(&v1alpha1.Placement{}).NodeAffinity
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		t.Error("some nodes are ruled out")
	}
	score := func(name string) (sum int32) {
		for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			if matches(term.Preference, nodes[name]) {
				sum += term.Weight
			}
		}
		return sum
	}
	order := []string{"desktop", "haswell", "skylake", "icelake", "diamond"}
	for i, name := range order[1:] {
		if score(name) <= score(order[i]) {
			t.Errorf("%s is not preferred to %s", name, order[i])
		}
	}
}

func TestTypeAnyAddsNothing(t *testing.T) {
	if affinity := placement.Affinity(parse(t, "cpu: {type: Any, required: true}")); affinity != nil {
		t.Errorf("got %v", affinity)
	}
}

func TestTheTableHasTheAPIsGenerationsInTheirOrder(t *testing.T) {
	names := []string{"enum:"}
	for _, model := range placement.Models {
		for _, generation := range model.Generations {
			names = append(names, string(generation))
		}
	}
	if words := strings.Join(names, " - "); !strings.Contains(strings.Join(strings.Fields(string(crd.YAML)), " "), words+" type: string") {
		t.Errorf("the CRD has no %s", words)
	}
}
