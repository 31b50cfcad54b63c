package origin

import "time"

const (
	// maxOvertakenCount consecutive requests that another server completed first make a server slow.
	maxOvertakenCount = 3
	// throughputTTL is how long a measured throughput is valid.
	throughputTTL = time.Minute
	// assumedThroughput, in bytes per second, stands in for that of an idle server.
	assumedThroughput = 1 << 20
)

// performance is a server's measured speed. The record's mutex guards it.
type performance struct {
	latency  time.Duration // to the headers
	probeRTT time.Duration // unaffected by slow queries and cold disks
	// throughput is that of one transfer, in bytes per second.
	throughput   float64
	throughputAt time.Time
	// slowUntil ranks the server behind the other healthy ones.
	slowUntil      time.Time
	overtakenCount int
}

// recordResponse takes the time to any response's headers.
func (r *record) recordResponse(latency time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latency, r.downAt = updateAverage(r.latency, latency, 8), time.Time{}
}

func updateAverage[T time.Duration | float64](average, sample, weight T) T {
	if average == 0 {
		return sample
	}
	return average + (sample-average)/weight
}

// GetLatency returns the average time to the headers.
func (r *record) GetLatency() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latency
}

// RecordThroughput takes one transfer's bytes per second.
func (r *record) RecordThroughput(throughput float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.throughputAt) > throughputTTL {
		r.throughput = 0
	}
	r.throughput, r.throughputAt = updateAverage(r.throughput, throughput, 4), time.Now()
}

// GetThroughput returns the bytes per second that one more transfer is expected to achieve.
func (r *record) GetThroughput() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.throughputAt) > throughputTTL {
		return assumedThroughput
	}
	return r.throughput
}

// MarkSlow ranks the server behind the other healthy ones, for every repository.
func (r *record) MarkSlow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isDestination() {
		r.slowUntil, r.overtakenCount = time.Now().Add(ShortDemotion), 0
	}
}

func (r *record) isSlow() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.slowUntil)
}

// RecordOvertaken records that another server responded while this one was silent for a duration.
// That is a failure, unless this one is responding to other requests or is known to have such a latency.
func (s *Server) RecordOvertaken(waited time.Duration) {
	s.mu.Lock()
	s.overtakenCount++
	isRepeated, isExpected := s.overtakenCount >= maxOvertakenCount, waited < 3*s.latency
	s.mu.Unlock()
	switch isSilent := s.isSilent(waited); {
	case isSilent && !isExpected:
		s.errors.Add(1)
		s.markUnhealthy(errTimeout)
		s.route.abandon(s.route.current())
	case isSilent || isRepeated:
		s.MarkSlow()
	}
}
