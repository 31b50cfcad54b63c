package origin

import (
	"strings"
	"time"
)

// How long a server ranks behind the others for one repository or servlet.
const (
	// ShortDemotion is for one that lags, is slow, or failed one response.
	ShortDemotion = time.Minute
	// longDemotion is for one that sent corrupt data.
	longDemotion = 10 * time.Minute
)

const (
	// presenceTTL is how long it is remembered whether a server has a repository.
	presenceTTL = 10 * time.Minute
	// maxRoots bounds the repositories and servlets that are remembered for each server.
	maxRoots = 1024
	// suspectMissingCount objects that a server lacks suggest that it lacks the repository.
	suspectMissingCount = 2
)

// presence says whether a server has a repository.
type presence int

const (
	presenceUnknown presence = iota
	present
	absent
)

// rootState is what is known of one repository or servlet on one server.
type rootState struct {
	presence                presence
	learnedAt               time.Time
	demotedAt, demotedUntil time.Time
	missingCount            int
}

func (s rootState) getPresence(now time.Time) presence {
	if now.Sub(s.learnedAt) > presenceTTL {
		return presenceUnknown
	}
	return s.presence
}

func (t Target) updateRoot(update func(*rootState)) {
	if t.isDestination() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	state, _ := t.roots.Peek(t.Root)
	update(&state)
	// Root can be part of a larger request.
	t.roots.Add(strings.Clone(t.Root), state)
}

// Demote ranks the server behind the other healthy ones for the target's repository or servlet.
func (t Target) Demote(period time.Duration) {
	t.updateRoot(func(state *rootState) {
		state.demotedAt = time.Now()
		if until := state.demotedAt.Add(period); until.After(state.demotedUntil) {
			state.demotedUntil = until
		}
	})
}

// MarkAbsent records that the server does not have the repository. A valid response reverts it.
func (t Target) MarkAbsent() { t.setPresence(absent) }

func (t Target) setPresence(value presence) {
	t.updateRoot(func(state *rootState) { state.presence, state.learnedAt, state.missingCount = value, time.Now(), 0 })
}

// CountMissing records that the server lacks one object. It reports whether to find out now if the
// server has the repository at all.
func (t Target) CountMissing() (isSuspect bool) {
	t.updateRoot(func(state *rootState) {
		if state.getPresence(time.Now()) == presenceUnknown {
			state.missingCount++
			// Powers of two limit the checks of a server that fails them.
			isSuspect = state.missingCount >= suspectMissingCount && state.missingCount&(state.missingCount-1) == 0
		}
	})
	return isSuspect
}
