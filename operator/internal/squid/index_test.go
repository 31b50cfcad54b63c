package squid

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func TestTheIndexKeepsItsAccountsAndEvictsNothingThatIsBeingFetched(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	x := newIndex(plan.Sizing{CVMFS: 4 * plan.MiB, Frontier: plan.MiB})
	var running []*fetch
	for range 20_000 {
		n := random.IntN(300)
		k, service := key{uri: fmt.Sprint("/", n)}, []plan.Service{plan.CVMFS, plan.Frontier, plan.HTTP}[n%3]
		f, size := x.begin(k, service), random.Int64N(100_000)
		if running = append(running, f); f.admit(size) {
			for _, victim := range f.grow(size) {
				if victim.fetches > 0 || victim.store != f.object.store {
					t.Fatalf("%+v was evicted", victim)
				}
				if random.IntN(10) == 0 {
					x.putBack(victim)
				}
			}
		}
		if len(running) > 3 {
			running[0].end(random.IntN(10) > 0)
			running = running[1:]
		}
		if random.IntN(500) == 0 {
			x.take(func(uri string) bool { return uri < k.uri })
		}
	}
	for _, f := range running {
		f.end(true)
	}
	if x.evictions == 0 {
		t.Error("nothing was evicted")
	}
	x.take(func(string) bool { return true })
	for _, s := range x.stores {
		if s.used != 0 || s.overhead != 0 || s.idle.Len() != 0 || len(x.objects) != 0 {
			t.Errorf("%s: %d bytes and %d objects are left", s.service, s.used, len(x.objects))
		}
	}
}
