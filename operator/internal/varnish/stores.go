package varnish

import (
	"slices"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// borrowedStore holds the copies of other replicas' objects.
const borrowedStore = "borrowed"

// store is one of varnishd's malloc stores.
type store struct {
	Name string
	Size int64
}

// stores gives each service a store, and one to what is borrowed, so that none can evict another's.
func stores(sizing plan.Sizing) []store {
	return slices.DeleteFunc([]store{
		{string(plan.CVMFS), sizing.CVMFS}, {string(plan.Frontier), sizing.Frontier}, {string(plan.HTTP), sizing.HTTP}, {borrowedStore, sizing.Borrowed},
	}, func(s store) bool { return s.Size == 0 })
}

// storeOwner names the store that holds a service's objects. A service that was turned on after
// the start has none of its own, and shares the other's until the next restart.
func storeOwner(sizing plan.Sizing, service plan.Service) plan.Service {
	if sizing.HTTP > 0 {
		return plan.HTTP
	}
	if sizing.CVMFS == 0 {
		return plan.Frontier
	}
	if sizing.Frontier == 0 {
		return plan.CVMFS
	}
	return service
}
