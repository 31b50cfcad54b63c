package document

import (
	"errors"
	"fmt"
	"reflect"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

const exclusionAdvice = `list a client to exclude in access.deny, or put the entry in quotes, as in "!192.0.2.7"`

// RedundancyCause follows the description of a redundant entry, here, in the CRD and in the charts.
const RedundancyCause = "YAML has probably removed an unquoted ! from it: " + exclusionAdvice + "; otherwise remove the entry"

// CheckAddressLists reports each entry of a list of address rules that a wider entry already admits.
// That is the only trace of a "!" that Helm or kubectl has removed.
func CheckAddressLists(spec *v1alpha1.CacheProxySpec) error {
	return truncateError(errors.Join(findRedundantEntries(reflect.ValueOf(spec), "spec")...))
}

// findRedundantEntries finds the lists by their type, as the generator does for the CRD's rule.
func findRedundantEntries(value reflect.Value, path string) (problems []error) {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.Struct:
		for field, child := range value.Fields() {
			if field.IsExported() {
				problems = append(problems, findRedundantEntries(child, path+"."+GetJSONName(field))...)
			}
		}
	case value.Kind() == reflect.Slice:
		rules, _ := reflect.TypeAssert[[]v1alpha1.AddressRule](value)
		// An invalid entry is an error of the validation, or of the plan.
		found, _ := acl.FindRedundant(rules)
		for _, entry := range found {
			problems = append(problems, fmt.Errorf("%s[%d]: %s has no effect, because %s already admits it. %s",
				path, entry.Index, rules[entry.Index], entry.Wider, RedundancyCause))
		}
	}
	return problems
}
