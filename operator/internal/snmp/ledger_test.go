package snmp

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// Replicas come and go, far more of them than a ledger has entries, and exchange in random order.
func TestLedgersStayBoundedAndExactAndNeverFall(t *testing.T) {
	type replica struct {
		id     string
		ledger ledger
		served uint64
		shown  uint64
	}
	var (
		random = rand.New(rand.NewPCG(3, 4))
		now    int64
		served uint64
	)
	exchange := func(a, b *replica) {
		now++
		for _, r := range []*replica{a, b} {
			r.ledger.record(r.id, entry{Time: now, Counters: counters{requests: r.served}})
		}
		b.ledger.merge(new(a.ledger.clone()))
		a.ledger.merge(new(b.ledger.clone()))
		for _, r := range []*replica{a, b} {
			sum := r.ledger.sum()[requests]
			if sum < r.shown || sum > served || len(r.ledger.Entries) > maxEntries {
				t.Fatalf("at %d: a sum of %d after %d, with %d served and %d entries", now, sum, r.shown, served, len(r.ledger.Entries))
			}
			r.shown = sum
		}
	}
	born := func(n int) *replica {
		return &replica{id: strconv.Itoa(n), ledger: ledger{Entries: map[string]entry{}}}
	}

	living := []*replica{born(0), born(1), born(2)}
	for n := 3; n < 3*maxEntries; n++ {
		for range 3 {
			r, more := living[random.IntN(3)], random.Uint64N(100)
			r.served, served = r.served+more, served+more
			exchange(living[random.IntN(3)], living[random.IntN(3)])
		}
		leaving := random.IntN(3)
		exchange(living[leaving], living[(leaving+1)%3])
		living[leaving] = born(n)
	}
	for i := range 4 {
		exchange(living[i%3], living[(i+1)%3])
	}
	for _, r := range living {
		if r.shown != served {
			t.Errorf("replica %s shows %d of %d", r.id, r.shown, served)
		}
	}
}
