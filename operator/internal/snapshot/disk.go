package snapshot

// Disk is the disk tier's state.
type Disk struct {
	// Up is false, and Error says why, while the tier stores nothing.
	Up    bool   `json:"up"`
	Error string `json:"error,omitempty"`
	// ReadOnly is true while a tier that is not up still serves the files that it holds.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Indexed is false just after the start. Objects are then served but not stored, and Used and Objects are zero.
	Indexed   bool `json:"indexed"`
	Encrypted bool `json:"encrypted"`

	// Size is storage.disk.size, or less if the volume cannot spare that. It and Used are in bytes.
	Size    uint64 `json:"size"`
	Used    uint64 `json:"used"`
	Objects uint64 `json:"objects"`

	Hits     uint64 `json:"hits"`
	HitBytes uint64 `json:"hitBytes"`
	Misses   uint64 `json:"misses"`
	Writes   uint64 `json:"writes"`
	// SkippedWrites are objects that were not stored because the disk was behind.
	SkippedWrites uint64 `json:"skippedWrites"`
	Evictions     uint64 `json:"evictions"`
	// Errors counts failed reads and writes. Damaged is those of them that were files failing their check.
	Errors  uint64 `json:"errors"`
	Damaged uint64 `json:"damaged"`
}
