package readahead

import (
	"container/list"
	"time"
)

const (
	// noLengthPause closes a shelf after an answer with no length, for which no room can be reserved.
	noLengthPause = time.Minute
	// slowdown lengthens the stay on a shelf that is wasting what it fetches.
	slowdown = 10
)

// A shelf is room for copies of one size. An unused copy gives way to a new one only after its stay,
// so at most room bytes are fetched in vain in that time.
type shelf struct {
	room, largest int64
	leastStay     time.Duration
	// dir is where the bodies are kept, or empty for memory.
	dir string

	used int64
	// copies has the oldest first.
	copies list.List
	// waste is the bytes that gave way unused, less twice those that were used. A catalog's credit
	// cannot see this: to it, a guess was good even if its copy had gone when the client came.
	waste       int64
	closedUntil time.Time
}

func (s *shelf) noteWaste(bytes int64) { s.waste = min(s.waste+bytes, 2*s.room) }
func (s *shelf) noteUse(bytes int64)   { s.waste = max(s.waste-2*bytes, 0) }

func (s *shelf) stay() time.Duration {
	if s.waste > s.room {
		return slowdown * s.leastStay
	}
	return s.leastStay
}
