package plan

import (
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	// MiB is a mebibyte.
	MiB = 1 << 20

	// DefaultMemoryLimit applies when a spec gives neither a limit nor storage.memory.
	DefaultMemoryLimit = 1024 * MiB

	// MemoryFactor times its stores is what a cache needs for them, the allocator, and the threads and
	// buffers that grow with them. The CRD's rule on the limit says the same, and a test holds the two together.
	MemoryFactor = 1.3
	// MemoryReserve is what it needs besides, for the programs themselves.
	MemoryReserve = 160 * MiB

	minimumMemory = 64 * MiB
	// diskReserve holds the disk tier's index of a million objects, and its writes that wait.
	diskReserve = 72 * MiB
)

// Sizing is how memory is shared out, in bytes. It is fixed while the engine runs.
type Sizing struct {
	// CVMFS and Frontier are each service's stores. They are apart so that one cannot evict the other.
	CVMFS, Frontier int64
	// Borrowed is the store for copies of other replicas' objects, and Holdings the room for the list
	// from which they fill. Both are 0 without replicas.
	Borrowed, Holdings int64
	// HTTP is a gateway's stores.
	HTTP int64
	// Streams is the most WebSockets and event streams that a gateway keeps open.
	Streams int
	// Transient holds the answers that are not kept.
	Transient int64
	// Threads is the most worker threads.
	Threads int
	// Fetches is the most misses in flight, and also the most requests that bypass the stores.
	Fetches int
	// Buffers is what all fetches together may hold back to check before they pass it on.
	Buffers int64
	// ReadAhead is the room for the catalogs' index and for the objects fetched ahead, together.
	ReadAhead int64
	// Disk is the room for the disk tier's index and for its writes that wait. It is 0 without one.
	Disk int64
	// Heap is the soft limit on this program's own memory.
	Heap int64
}

// Memory is the size of all stores together.
func (s Sizing) Memory() int64 { return s.CVMFS + s.Frontier + s.Borrowed + s.HTTP }

// Shares reports whether the cache shares its keys with its replicas.
func (p *Plan) Shares() bool { return p.Sizing.Borrowed > 0 }

// AmongReplicas sets aside what sharing needs, if this kind of cache shares: a site cache on Varnish
// does. Hot CVMFS objects are borrowed for long, and Frontier's answers only for a moment.
func (p *Plan) AmongReplicas() {
	if p.Engine != v1alpha1.EngineVarnish || p.Routes != nil {
		return
	}
	s := &p.Sizing
	s.Holdings = 4*MiB + s.Memory()/256
	s.Heap += s.Holdings
	s.Borrowed = s.CVMFS/8 + s.Frontier/16
	s.CVMFS, s.Frontier = s.CVMFS-s.CVMFS/8, s.Frontier-s.Frontier/16
}

func newSizing(spec *v1alpha1.CacheProxySpec) Sizing {
	var transient int64
	if spec.Storage.Transient != nil {
		transient = spec.Storage.Transient.Value()
	}
	memory, forDisk := shareLimit(spec, transient)
	if transient == 0 {
		transient = min(4*MiB+memory/256, 256*MiB)
	}

	// A miss takes two threads and a bypass one. The rest always stay free for hits.
	fetches := int(min(150+memory/MiB, 400+memory/(16*MiB), 4000))
	s := Sizing{
		Transient: transient,
		Threads:   fetches*3 + 100,
		Fetches:   fetches,
		Buffers:   min(8*MiB+memory/128, 256*MiB),
		ReadAhead: min(20*MiB+memory/64, 1024*MiB),
	}
	if spec.Storage.Disk != nil {
		// MemoryFactor allows for the twentieth.
		s.Disk = max(forDisk+memory/20, 8*MiB)
	}
	s.Heap = 32*MiB + s.Buffers + s.ReadAhead + s.Disk + int64(fetches)*(96<<10)
	switch {
	case spec.HTTP != nil:
		s.shareForGateway(memory)
	case spec.Frontier == nil:
		s.CVMFS = memory
	case spec.CVMFS == nil:
		s.Frontier = memory
	default:
		s.Frontier = memory / 4
		s.CVMFS = memory - s.Frontier
	}
	return s
}

// shareLimit returns the stores' size, and as much of diskReserve as the limit has room for.
func shareLimit(spec *v1alpha1.CacheProxySpec, transient int64) (stores, disk int64) {
	if spec.Storage.Disk != nil {
		disk = diskReserve
	}
	given, limit := spec.Storage.Memory, int64(DefaultMemoryLimit)
	if spec.Resources.Limits.Memory != nil {
		limit = spec.Resources.Limits.Memory.Value()
	} else if given != nil {
		return given.Value(), disk
	}
	free := limit - MemoryReserve - transient
	spare := func(stores int64) int64 { return free - int64(MemoryFactor*float64(stores)) }
	if given != nil {
		return given.Value(), min(disk, spare(given.Value()))
	}
	disk = min(disk, spare(minimumMemory)/4)
	return int64(float64(free-disk)/MemoryFactor) / MiB * MiB, disk
}

// shareForGateway sets a quarter of the memory aside for streams, each of which holds a thread, its
// workspaces and the proxy's buffers for as long as it is open.
func (s *Sizing) shareForGateway(memory int64) {
	const perStream, heapPerStream, mostStreams = 256 << 10, 96 << 10, 10000
	// The first 256 fit in the room of read-ahead and of the fetcher's buffers, which a gateway does not use.
	s.Streams = int(min(256+memory/4/perStream, mostStreams))
	s.HTTP = memory - int64(s.Streams-256)*perStream
	// A request that is not restarted takes two threads of its own, and waits for its verdict on two more.
	s.Threads += s.Streams + 4*s.Fetches
	s.Heap += int64(s.Streams) * heapPerStream
}
