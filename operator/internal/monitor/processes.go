package monitor

import (
	"math"
	"os"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// clockTick is the unit of CPU time in /proc, on every architecture.
const clockTick = 10 * time.Millisecond

// processes sums what this program and the engine use. Processes that have ended keep their share
// of the counters.
type processes struct {
	mu    sync.Mutex
	known map[int]process
	taken time.Time
	total snapshot.Process
}

type process struct {
	// started tells a process from a later one with its PID.
	started       uint64
	ticks, faults rising
}

func (p *processes) read(enginePIDs []int) snapshot.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.taken) <= reuse {
		return p.total
	}

	// An engine that fails to answer once still has its processes, which must not be counted anew.
	listed := map[int]bool{}
	for pid := range p.known {
		listed[pid] = false
	}
	for _, pid := range enginePIDs {
		listed[pid] = true
	}
	listed[os.Getpid()] = true

	alive := map[int]process{}
	var running []procfs.Proc
	for pid, isListed := range listed {
		proc, stat, err := readStat(pid)
		if err != nil {
			continue
		}
		state := p.known[pid]
		if state.started != stat.Starttime {
			if !isListed {
				continue
			}
			state = process{started: stat.Starttime}
		}
		p.total.CPU += time.Duration(state.ticks.advance(uint64(stat.UTime+stat.STime))) * clockTick
		p.total.PageFaults += state.faults.advance(uint64(stat.MajFlt))
		alive[pid] = state
		running = append(running, proc)
	}
	p.known, p.taken = alive, time.Now()

	p.total.Memory = residentMemory(running)
	p.total.Descriptors, p.total.FreeDescriptors = descriptors(running)
	p.total.PeakMemory = max(p.total.PeakMemory, p.total.Memory)
	p.total.PeakDescriptors = max(p.total.PeakDescriptors, p.total.Descriptors)
	return p.total
}

func readStat(pid int) (procfs.Proc, procfs.ProcStat, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return proc, procfs.ProcStat{}, err
	}
	stat, err := proc.Stat()
	return proc, stat, err
}

// residentMemory counts mapped files once, because the engine's processes share their large log.
func residentMemory(running []procfs.Proc) uint64 {
	var private, shared uint64
	for _, proc := range running {
		if status, err := proc.NewStatus(); err == nil {
			private += status.RssAnon
			shared = max(shared, status.RssFile+status.RssShmem)
		}
	}
	return private + shared
}

func descriptors(running []procfs.Proc) (open, free uint64) {
	free = math.MaxUint32
	for _, proc := range running {
		count, err := proc.FileDescriptorsLen()
		if err != nil {
			continue
		}
		open += uint64(count)
		if limits, err := proc.Limits(); err == nil {
			free = min(free, limits.OpenFiles-min(uint64(count), limits.OpenFiles))
		}
	}
	return open, free
}
