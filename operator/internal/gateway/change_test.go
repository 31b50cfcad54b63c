package gateway

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func apply(t *testing.T, g *Gateway, p *plan.Plan) {
	t.Helper()
	commit, err := g.Prepare(p)
	if err != nil {
		t.Fatal(err)
	}
	commit()
}

func (g *Gateway) serves(edition string) bool {
	_, err := os.Stat(filepath.Join(g.editions.dir, edition))
	return err == nil
}

func TestAPageStaysCachedOnlyIfItsRouteWouldStillFetchIt(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 9))
	g, err := New(tableOf(), t.TempDir(), Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, host := range []string{"a.b.c", "x.b.c", "*.b.c", "*.c"} {
		for _, prefix := range []string{"", "/p", "/P", "/p/q", "/P/q", "/r"} {
			all = append(all, host+prefix)
		}
	}
	marks, kept := map[string]string{}, 0
	for range 1500 {
		// One route is added, removed, guarded or opened.
		if address := all[random.IntN(len(all))]; random.IntN(5) < 3 {
			delete(marks, address)
		} else {
			marks[address] = []string{"", "!"}[random.IntN(2)]
		}
		var routes []string
		for _, address := range all {
			if mark, present := marks[address]; present {
				routes = append(routes, mark+address)
			}
		}
		old := g.table.Load()
		apply(t, g, tableOf(routes...))
		for _, host := range []string{"a.b.c", "y.b.c", "z.c"} {
			for _, path := range []string{"/", "/p", "/P", "/p/q", "/P/q", "/p/Q", "//p/q", "/p%2fq", "/r/x"} {
				if was, err := old.find(host, path); err == nil && g.serves(was.edition) {
					kept++
					if now, err := g.table.Load().find(host, path); err != nil || now.edition != was.edition {
						t.Fatalf("with %v, %s%s is still served from the cache of %s%s", routes, host, path, was.Host, was.Prefix)
					}
				}
			}
		}
	}
	if kept == 0 {
		t.Error("no page ever stayed")
	}
}

func TestAChangeLeavesOtherRoutesAlone(t *testing.T) {
	g, err := New(tableOf("a.org", "b.org/x", "b.org/y"), t.TempDir(), Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	before := g.table.Load().routes
	if _, err := g.Prepare(tableOf("never.committed")); err != nil {
		t.Fatal(err)
	}
	apply(t, g, tableOf("c.org", "b.org/y", "!b.org/z", "a.org", "b.org/x"))
	for _, r := range before {
		if !g.serves(r.edition) {
			t.Errorf("%s%s lost its cache", r.Host, r.Prefix)
		}
	}
	if files, _ := os.ReadDir(g.editions.dir); len(files) != 5+1 {
		t.Errorf("%d files for 5 routes", len(files))
	}
}
