package snapshot

// Replicas is one replica's part in sharing the cache.
type Replicas struct {
	// Owners is the number of replicas that the keys are shared among, as this one sees it.
	Owners uint64 `json:"owners"`
	// Fetches counts the misses that another replica answered.
	Fetches uint64 `json:"fetches"`
	// Fallbacks counts the misses that were fetched here because their owner failed.
	Fallbacks uint64 `json:"fallbacks"`
	// Warmed counts the objects copied from others as this one started or they left.
	Warmed uint64 `json:"warmed"`
}
