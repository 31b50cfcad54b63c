package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiserver/pkg/cel"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

// addDerivedRules adds the CEL rules that hold for every field of a Go type, so that a new field
// cannot lack them. It replaces those of an earlier run.
func addDerivedRules(props *schemaProps, goType reflect.Type) {
	props.XValidations = slices.DeleteFunc(props.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return isNullFeatureRule(rule) || rule.Message == redundancyMessage
	})
	switch {
	case goType == reflect.TypeFor[[]v1alpha1.AddressRule]():
		props.XValidations = append(props.XValidations, newRedundancyRule())
	case goType.Kind() == reflect.Pointer:
		addDerivedRules(props, goType.Elem())
	case goType.Kind() == reflect.Slice:
		addDerivedRules(element(props), goType.Elem())
	case goType.Kind() == reflect.Struct:
		var features []string
		for goField := range goType.Fields() {
			name := document.GetJSONName(goField)
			child, found := props.Properties[name]
			if !found {
				continue
			}
			addDerivedRules(&child, goField.Type)
			if document.IsFeature(goField.Type) {
				// The API server would otherwise prune the null before any rule sees it.
				child.Nullable = true
				features = append(features, name)
			}
			props.Properties[name] = child
		}
		if len(features) > 0 {
			props.XValidations = append(props.XValidations, newNullFeatureRule(props, features))
		}
	}
}

const nullFeatureRulePrefix = "size(dyn(self)) == "

func isNullFeatureRule(rule apiextensionsv1.ValidationRule) bool {
	return strings.HasPrefix(rule.Rule, nullFeatureRulePrefix)
}

// newNullFeatureRule rejects an object in which one of the features is null. In CEL a null field
// counts in the object's size and is otherwise absent, so the rule cannot tell which one it is.
func newNullFeatureRule(props *schemaProps, features []string) apiextensionsv1.ValidationRule {
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(props.Properties)) {
		escaped, _ := cel.Escape(name)
		terms = append(terms, fmt.Sprintf("(has(self.%s) ? 1 : 0)", escaped))
	}
	rule := apiextensionsv1.ValidationRule{Rule: nullFeatureRulePrefix + strings.Join(terms, " + "), Message: document.NullFeatureMessage}
	if len(features) == 1 {
		rule.FieldPath = "." + features[0]
	} else {
		rule.Message = fmt.Sprintf("one of %s %s", strings.Join(features, ", "), rule.Message)
	}
	return rule
}

const redundancyMessage = "an entry has no effect, because a wider one already admits it. " + document.RedundancyCause

// maxComparedEntries is the longest list whose pairs fit in the cost limit of one CEL rule.
const maxComparedEntries = 128

// redundancyRule ranks the entries that hold entry i, other than allowing ones of its own length,
// by twice their prefix length, plus one if they exclude. The entry is redundant if the top rank is
// even. The loops are over literal indexes, since the cost of a loop over self is estimated from
// maxItems. An unchanged list passes, so that a stored object can still be updated.
// Kubernetes 1.31's containsCIDR misses contained ranges, so the rule uses containsIP.
const redundancyRule = `
(oldSelf.hasValue() && oldSelf.value() == self) || size(self) > @LIMIT@ ||
[self.map(entry, isCIDR(@CIDR@), cidr(@CIDR@))].all(ranges, size(ranges) != size(self) ||
  @INDEXES@.all(i, i >= size(self) || self[i].startsWith('!') ||
    @INDEXES@.map(j, j >= size(self) || ranges[j].prefixLength() > ranges[i].prefixLength() || !ranges[j].containsIP(ranges[i].ip()) ? -1 :
      self[j].startsWith('!') ? 2 * ranges[j].prefixLength() + 1 :
      ranges[j].prefixLength() < ranges[i].prefixLength() ? 2 * ranges[j].prefixLength() : -1
    ).max() % 2 != 0))`

func newRedundancyRule() apiextensionsv1.ValidationRule {
	indexes := make([]string, maxComparedEntries)
	for index := range indexes {
		indexes[index] = strconv.Itoa(index)
	}
	rule := strings.NewReplacer(
		"@LIMIT@", strconv.Itoa(maxComparedEntries),
		"@INDEXES@", "["+strings.Join(indexes, ", ")+"]",
		"@CIDR@", "entry.find('[^! ]+') + (entry.contains('/') ? '' : entry.contains(':') ? '/128' : '/32')",
	).Replace(oneLine(redundancyRule))
	return apiextensionsv1.ValidationRule{Rule: rule, Message: redundancyMessage, OptionalOldSelf: new(true)}
}
