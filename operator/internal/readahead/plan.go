package readahead

import (
	"cmp"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

// What is fetched ahead of a miss. These were chosen by the simulation in simulation_test.go.
const (
	// batch is the most files for one miss.
	batch = 32
	// nearDirectories is the most subdirectories, and the most directories alongside, that are looked at.
	nearDirectories = 16
	// nearFiles is the most files of one directory that are looked at.
	nearFiles = 1024
	// mostChunks is how far ahead of a reader its chunks are fetched.
	mostChunks = 8

	// A file's price is its cost in KiB, times these where they apply. The cheapest go first.
	otherSort      = 8
	subdirectory   = 4
	otherDirectory = 8
	highestPrice   = 1024
)

// Each catalog has a credit, in KiB, which a hint spends and a use earns back several times over.
// Where little is used it runs out, and only the trickle that misses earn is spent on trying again.
const (
	fullCredit = 32 << 10
	// requestCost is what a request costs besides its bytes.
	requestCost = 4
	reward      = 3
	// trickle is the part of a missed file's cost that is earned.
	trickle = 8
)

// chunkCost is the size of the smallest real chunk. At the largest, the credit would cover too few.
const chunkCost = 4 << 10

func (f *file) cost() int { return int(f.size) + requestCost }

// A hint is a file that will soon be wanted.
type hint struct {
	listing *listing
	place   int
}

func (h hint) getFile() string {
	f := &h.listing.files[h.place]
	file := cvmfs.Hash{Algorithm: f.algorithm(), Digest: f.digest}.FormatFile()
	if h.listing.groups[f.group].chunks {
		return file + "P"
	}
	return file
}

// wasHeld gives back what the bytes would have cost.
func (h hint) wasHeld() {
	if f := &h.listing.files[h.place]; f.state() == hinted {
		f.setState(cached)
		h.listing.earn(int(f.size))
	}
}

func (l *listing) earn(amount int) { l.credit = min(l.credit+amount, fullCredit) }

// missed notes a miss for the object at some places. It returns what to fetch ahead, the likeliest
// first, and whether a want of credit cut that short.
func (l *listing) missed(places []uint32, now time.Time) (hints []hint, heldBack bool) {
	place, used := int(places[0]), false
	for _, p := range places {
		f := &l.files[p]
		l.visit(f.group, now)
		if f.state() == hinted {
			place, used = int(p), true
		}
		f.setState(cached)
	}
	f := &l.files[place]
	if used {
		l.earn(reward * f.cost())
	} else {
		l.earn(max(min(f.cost(), highestPrice)/trickle, 1))
	}

	var chosen []int
	if l.groups[f.group].chunks {
		chosen = l.nextChunks(place, now)
	} else {
		// After a miss that was not foreseen the job waits anyway, and wider guesses delay nothing.
		chosen = l.neighbours(place, !used, now)
	}
	for _, p := range chosen {
		next := &l.files[p]
		if next.cost() > l.credit {
			return hints, true
		}
		l.credit -= next.cost()
		next.setState(hinted)
		hints = append(hints, hint{l, p})
	}
	return hints, false
}

// nextChunks looks further ahead the longer a file has been read in order, and nowhere after a jump.
func (l *listing) nextChunks(place int, now time.Time) (places []int) {
	from, to := l.visit(l.files[place].group, now)
	run := 0
	for run < mostChunks && place-run > from && l.files[place-run-1].state() == cached {
		run++
	}
	if run == 0 && place > from {
		return nil
	}
	for p := place + 1; p < to && p <= place+min(2<<run, mostChunks); p++ {
		if l.files[p].state() == untouched {
			places = append(places, p)
		}
	}
	return places
}

// neighbours are the cheapest files in a file's directory and, if wide, in those below it and alongside.
func (l *listing) neighbours(place int, wide bool, now time.Time) []int {
	type candidate struct{ place, price int }
	var candidates []candidate
	missed := &l.files[place]
	consider := func(id uint32, factor int) {
		from, to := l.visit(id, now)
		from = max(from, min(place-nearFiles/2, to-nearFiles))
		for p := from; p < min(to, from+nearFiles); p++ {
			f := &l.files[p]
			price := f.cost() * factor
			if f.sort != missed.sort {
				price *= otherSort
			}
			if f.state() == untouched && price <= highestPrice {
				candidates = append(candidates, candidate{p, price})
			}
		}
	}
	considerChildren := func(parent uint32, factor int) {
		var children []uint32
		for id := l.groups[parent].child; id != 0; id = l.groups[id].sibling {
			// Among many directories, none is likely.
			if children = append(children, id); len(children) > nearDirectories {
				return
			}
		}
		for _, id := range children {
			if id != missed.group {
				consider(id, factor)
			}
		}
	}
	consider(missed.group, 1)
	if wide {
		considerChildren(missed.group, subdirectory)
		considerChildren(l.groups[missed.group].parent, otherDirectory)
	}

	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.price, b.price) })
	places := make([]int, min(len(candidates), batch))
	for i := range places {
		places[i] = candidates[i].place
	}
	return places
}
