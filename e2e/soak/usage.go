package main

import (
	"errors"
	"fmt"
	"slices"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

// A tolerance is how far a flat series may rise: by a share of its level, and a fixed amount.
type tolerance struct{ share, amount float64 }

var (
	memory = tolerance{0.05, 2}
	count  = tolerance{0.05, 3}
)

// usage is what the long-lived pods used, sample by sample.
type usage struct {
	series                      []*series
	ramEvictions, diskEvictions float64
}

type series struct {
	name string
	tolerance
	samples []float64
}

func (u *usage) record(name string, t tolerance, value float64) {
	i := slices.IndexFunc(u.series, func(s *series) bool { return s.name == name })
	if i < 0 {
		i = len(u.series)
		u.series = append(u.series, &series{name: name, tolerance: t})
	}
	u.series[i].samples = append(u.series[i].samples, value)
}

// levels are the lower quartile of each quarter of the samples. A fault raises the peaks, and a leak the floor.
func (s *series) levels() (levels [4]float64) {
	n := len(s.samples)
	for i := range levels {
		levels[i] = rig.Quantile(s.samples[i*n/4:max((i+1)*n/4, i*n/4+1)], 0.25)
	}
	return levels
}

// limit is the highest level that the last quarter may have. It comes from the second, since the stores fill in the first.
func (s *series) limit() float64 { return s.levels()[1]*(1+s.share) + s.amount }

func (u usage) verdict() (err error) {
	if u.ramEvictions == 0 || u.diskEvictions == 0 {
		return errors.New("the RAM and the disk tier did not both fill, so flat memory would prove nothing")
	}
	for _, s := range u.series {
		if levels := s.levels(); levels[3] > s.limit() {
			err = errors.Join(err, fmt.Errorf("%s rose from %.1f to %.1f; its samples are %.1f", s.name, levels[1], levels[3], s.samples))
		}
	}
	return err
}
