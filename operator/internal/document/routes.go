package document

import (
	"encoding/json"
	"hash/maphash"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Validating 5,000 routes takes most of the time that a change may take to go live. No rule looks at
// two routes together, so those of the last valid document need not be validated again.
var (
	validRoutes atomic.Pointer[map[uint64]bool]
	routeSeed   = maphash.MakeSeed()
)

// validateChanges is validate, and quicker for a gateway that is much like the last one.
func (r *rules) validateChanges(object map[string]any) field.ErrorList {
	spec, _ := object["spec"].(map[string]any)
	http, _ := spec["http"].(map[string]any)
	routes, _ := http["routes"].([]any)
	limit := *r.structure.Properties["spec"].Properties["http"].Properties["routes"].ValueValidation.MaxItems
	if len(routes) == 0 {
		return r.validate(object)
	} else if int64(len(routes)) > limit {
		return field.ErrorList{field.TooMany(field.NewPath("spec", "http", "routes"), len(routes), int(limit))}
	}
	known, all := validRoutes.Load(), make(map[uint64]bool, len(routes))
	var changed []any
	for i, route := range routes {
		encoded, _ := json.Marshal(route)
		sum := maphash.Bytes(routeSeed, encoded)
		all[sum] = true
		// The list may not be empty.
		if i == 0 || known == nil || !(*known)[sum] {
			changed = append(changed, route)
		}
	}
	http["routes"] = changed
	problems := r.validate(object)
	http["routes"] = routes
	if len(problems) > 0 {
		// Again, for the routes' true positions.
		return r.validate(object)
	}
	validRoutes.Store(&all)
	return nil
}
