package monitor

// rising makes a counter that never falls of one that may start again at zero.
type rising struct {
	last, total uint64
}

// advance takes the source's present value, and returns the step since its last.
func (r *rising) advance(value uint64) uint64 {
	step := value
	if value >= r.last {
		step = value - r.last
	}
	r.last = value
	r.total += step
	return step
}
