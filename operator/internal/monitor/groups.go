package monitor

import (
	"slices"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// anyName is the pattern of the repositories or servlets that have no origins of their own, and of
// all of a gateway's routes.
const anyName = "*"

// An originGroup is the origins that can stand in for one another.
type originGroup struct {
	service plan.Service
	pattern string
	// addresses is nil for all origins of the service.
	addresses []string
	isPreset  bool
}

// originGroups has a group for each pattern that the plan's origins are limited to.
func originGroups(p *plan.Plan) []originGroup {
	if p.Routes != nil {
		return []originGroup{{service: plan.HTTP, pattern: anyName}}
	}
	return slices.Concat(groupsOf(plan.CVMFS, p.CVMFS), groupsOf(plan.Frontier, p.Frontier))
}

func groupsOf(service plan.Service, upstreams *plan.Upstreams) (groups []originGroup) {
	if upstreams == nil {
		return nil
	}
	patterns := []string{anyName}
	for _, origin := range upstreams.Origins {
		patterns = append(patterns, origin.Patterns...)
	}
	slices.Sort(patterns)
	for _, pattern := range slices.Compact(patterns) {
		group := originGroup{service: service, pattern: pattern, isPreset: true}
		// Taken as a name, a pattern finds the origins that serve all that it stands for.
		for _, origin := range upstreams.Eligible(pattern) {
			group.addresses = append(group.addresses, origin.Address())
			group.isPreset = group.isPreset && origin.Preset
		}
		if group.addresses != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

func groupHealth(groups []originGroup, origins []snapshot.Origin) (health []snapshot.OriginGroup) {
	for _, group := range groups {
		state := snapshot.OriginGroup{Service: group.service, Pattern: group.pattern}
		inUseCount := 0
		for _, origin := range origins {
			if origin.Service == group.service && (group.addresses == nil || slices.Contains(group.addresses, origin.Address)) {
				if inUseCount++; origin.Healthy {
					state.Healthy++
				}
			}
		}
		// A request for a repository or servlet puts all of its presets in use. Those of others are not probed.
		if !group.isPreset || inUseCount == len(group.addresses) {
			health = append(health, state)
		}
	}
	return health
}
