package snapshot

// ReadAhead is what was fetched before any client asked for it, and what came of that.
type ReadAhead struct {
	Fetched      uint64 `json:"fetched"`
	FetchedBytes uint64 `json:"fetchedBytes"`
	// Used is those of Fetched that a client then read.
	Used      uint64 `json:"used"`
	UsedBytes uint64 `json:"usedBytes"`
	// Failed is the fetches that were given up. No client sees these.
	Failed uint64 `json:"failed"`
	// HeldBytes is what waits for a client now, in memory and in scratch files.
	HeldBytes uint64 `json:"heldBytes"`
	// BackOffs is the misses that led to fewer fetches, because too few had been used.
	BackOffs uint64 `json:"backOffs"`

	// Catalogs is those in the index.
	Catalogs   uint64 `json:"catalogs"`
	IndexBytes uint64 `json:"indexBytes"`
	// SkippedCatalogs were malformed or too large, or came while too many others waited.
	SkippedCatalogs uint64 `json:"skippedCatalogs"`
}
