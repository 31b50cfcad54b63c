// Package placement turns a choice of processor into node affinity on Node Feature Discovery's labels.
package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Node Feature Discovery's labels. None says "Xeon", so a processor is known by its numbers.
const (
	labelPrefix = "feature.node.kubernetes.io/cpu-model."
	LabelVendor = labelPrefix + "vendor_id"
	LabelFamily = labelPrefix + "family"
	LabelID     = labelPrefix + "id"
)

// Model is a set of processors that their labels cannot tell apart, or that need not be.
type Model struct {
	Type v1alpha1.CPUType `json:"type"`
	// Generations are the names by which a spec asks for it.
	Generations []v1alpha1.XeonGeneration `json:"generations,omitempty"`
	Vendor      string                    `json:"vendor"`
	Family      string                    `json:"family"`
	IDs         []string                  `json:"ids"`
	// Weight is that of its preferred scheduling term.
	Weight int32 `json:"weight"`
}

type generations = []v1alpha1.XeonGeneration

// Models lists each type's processors, oldest first. The charts' copy is generated from it.
var Models = []Model{
	{v1alpha1.CPUXeon, generations{"SandyBridge"}, "Intel", "6", []string{"45"}, 45},
	{v1alpha1.CPUXeon, generations{"IvyBridge"}, "Intel", "6", []string{"62"}, 50},
	{v1alpha1.CPUXeon, generations{"Haswell"}, "Intel", "6", []string{"63"}, 55},
	{v1alpha1.CPUXeon, generations{"Broadwell"}, "Intel", "6", []string{"79", "86"}, 60},
	{v1alpha1.CPUXeon, generations{"Skylake", "CascadeLake"}, "Intel", "6", []string{"85"}, 65},
	{v1alpha1.CPUXeon, generations{"IceLake"}, "Intel", "6", []string{"106", "108"}, 70},
	{v1alpha1.CPUXeon, generations{"SapphireRapids"}, "Intel", "6", []string{"143"}, 75},
	{v1alpha1.CPUXeon, generations{"EmeraldRapids"}, "Intel", "6", []string{"207"}, 80},
	{v1alpha1.CPUXeon, generations{"SierraForest"}, "Intel", "6", []string{"175"}, 85},
	{v1alpha1.CPUXeon, generations{"GraniteRapids"}, "Intel", "6", []string{"173", "174"}, 90},
	{v1alpha1.CPUXeon, generations{"ClearwaterForest"}, "Intel", "6", []string{"221"}, 95},
	{v1alpha1.CPUXeon, generations{"DiamondRapids"}, "Intel", "19", []string{"1"}, 100},
	{v1alpha1.CPUEPYC, nil, "AMD", "23", []string{"1", "49"}, 60},        // Naples, Rome
	{v1alpha1.CPUEPYC, nil, "AMD", "25", []string{"1", "17", "160"}, 80}, // Milan, Genoa, Bergamo and Siena
	{v1alpha1.CPUEPYC, nil, "AMD", "26", []string{"2", "17"}, 100},       // Turin
}

// Select lists the models that a choice accepts, oldest first. It is empty for type Any.
func Select(cpu v1alpha1.CPUPlacement) []Model {
	var selected []Model
	reached := cpu.MinGeneration == ""
	for _, model := range Models {
		if model.Type != cmp.Or(cpu.Type, v1alpha1.CPUXeon) {
			continue
		}
		reached = reached || slices.Contains(model.Generations, cpu.MinGeneration)
		if reached && (cpu.Generation == "" || slices.Contains(model.Generations, cpu.Generation)) {
			selected = append(selected, model)
		}
	}
	return selected
}

// Selectors are label selectors for the nodes that a choice accepts, one for each processor family.
func Selectors(cpu v1alpha1.CPUPlacement) []labels.Selector {
	var families []Model
	for _, model := range Select(cpu) {
		if last := len(families) - 1; last >= 0 && families[last].Family == model.Family {
			families[last].IDs = slices.Concat(families[last].IDs, model.IDs)
		} else {
			families = append(families, model)
		}
	}
	selectors := make([]labels.Selector, len(families))
	for i, family := range families {
		ids, err := labels.NewRequirement(LabelID, selection.In, family.IDs)
		utilruntime.Must(err)
		selectors[i] = labels.SelectorFromSet(labels.Set{LabelVendor: family.Vendor, LabelFamily: family.Family}).Add(*ids)
	}
	return selectors
}

func (m Model) requirements() []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{
		{Key: LabelVendor, Operator: corev1.NodeSelectorOpIn, Values: []string{m.Vendor}},
		{Key: LabelFamily, Operator: corev1.NodeSelectorOpIn, Values: []string{m.Family}},
		{Key: LabelID, Operator: corev1.NodeSelectorOpIn, Values: slices.Clone(m.IDs)},
	}
}
