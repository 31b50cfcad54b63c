package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Affinity is the user's own affinity with the choice of processor added. It is nil if there is neither.
func Affinity(placement *v1alpha1.Placement) *corev1.Affinity {
	affinity := placement.Affinity.DeepCopy()
	models := Select(placement.CPU)
	if len(models) == 0 {
		return affinity
	}
	if affinity == nil {
		affinity = &corev1.Affinity{}
	}
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	node := affinity.NodeAffinity
	for _, model := range models {
		node.PreferredDuringSchedulingIgnoredDuringExecution = append(node.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: model.Weight, Preference: corev1.NodeSelectorTerm{MatchExpressions: model.requirements()}})
	}
	if placement.CPU.Required {
		node.RequiredDuringSchedulingIgnoredDuringExecution = require(node.RequiredDuringSchedulingIgnoredDuringExecution, models)
	}
	return affinity
}

// require narrows a node selector to the models. A node needs to match only one term, so appending
// terms would widen it: each of the user's terms is paired with each model instead.
func require(own *corev1.NodeSelector, models []Model) *corev1.NodeSelector {
	narrowed := &corev1.NodeSelector{}
	pair := func(term corev1.NodeSelectorTerm) {
		for _, model := range models {
			narrowed.NodeSelectorTerms = append(narrowed.NodeSelectorTerms, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(term.MatchExpressions, model.requirements()),
				MatchFields:      term.MatchFields,
			})
		}
	}
	if own == nil || len(own.NodeSelectorTerms) == 0 {
		pair(corev1.NodeSelectorTerm{})
		return narrowed
	}
	for _, term := range own.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			// An empty term matches no node, and must not start to.
			narrowed.NodeSelectorTerms = append(narrowed.NodeSelectorTerms, term)
			continue
		}
		pair(term)
	}
	return narrowed
}
