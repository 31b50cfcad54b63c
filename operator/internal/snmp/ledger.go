package snmp

import (
	"maps"
	"slices"
)

const (
	// A ledger that passes maxEntries keeps the keptEntries newest. That is more than can be alive:
	// 64 replicas, and as many again in a rollout.
	maxEntries  = 256
	keptEntries = 192
)

// ledger holds the last known counters of every replica that the cache ever had. Merging two takes
// the larger of each number, so replicas may do so in any order and any number of times, and the sum
// never falls. Times are Unix milliseconds.
type ledger struct {
	// Started is when the first replica did.
	Started int64            `json:"started"`
	Entries map[string]entry `json:"entries"`

	// Retired sums the replicas that were last heard of before Cutoff, which have no entry any more.
	Retired counters `json:"retired"`
	Cutoff  int64    `json:"cutoff"`
}

type entry struct {
	Time     int64    `json:"time"`
	Counters counters `json:"counters"`
}

func (e entry) merged(other entry) entry {
	e.Time = max(e.Time, other.Time)
	e.Counters.raiseTo(other.Counters)
	return e
}

// record notes this replica's own counters.
func (l *ledger) record(id string, own entry) {
	own.Time = max(own.Time, l.Cutoff) // A slow clock must not retire a living replica.
	l.Entries[id] = l.Entries[id].merged(own)
}

// merge takes in another replica's ledger, which it uses up.
func (l *ledger) merge(other *ledger) {
	if other.Started > 0 {
		l.Started = min(l.Started, other.Started)
	}
	// Both must agree on each replica they know, or one might retire what the other keeps.
	for id, theirs := range other.Entries {
		if ours, known := l.Entries[id]; known {
			l.Entries[id] = ours.merged(theirs)
			other.Entries[id] = l.Entries[id]
		}
	}
	cutoff := max(l.Cutoff, other.Cutoff)
	l.retire(cutoff)
	other.retire(cutoff)
	l.Retired.raiseTo(other.Retired)
	maps.Copy(l.Entries, other.Entries)

	if len(l.Entries) > maxEntries {
		times := make([]int64, 0, len(l.Entries))
		for _, e := range l.Entries {
			times = append(times, e.Time)
		}
		slices.Sort(times)
		l.retire(times[len(times)-keptEntries-1] + 1)
	}
}

func (l *ledger) retire(cutoff int64) {
	l.Cutoff = cutoff
	for id, e := range l.Entries {
		if e.Time < cutoff {
			l.Retired.add(e.Counters)
			delete(l.Entries, id)
		}
	}
}

func (l *ledger) sum() counters {
	sum := l.Retired
	for _, e := range l.Entries {
		sum.add(e.Counters)
	}
	return sum
}

func (l *ledger) clone() ledger {
	clone := *l
	clone.Entries = maps.Clone(l.Entries)
	return clone
}
