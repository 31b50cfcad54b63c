package cli

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestPurgeDropsWhatItNamesAndNothingElse(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t, engine)
		// One name that the repository's is the start of, and one that it matches as a regular expression.
		longer, alike := sim.NewObject(1, 100, sim.SHA1).In(sim.Repository+".uk"), sim.NewObject(2, 100, sim.SHA1).In("test-example.org")
		s.first.Add(longer, alike)
		s.first.SetMaxAge(3000)
		object, other, query := sim.Objects()[0], sim.Objects()[1], sim.Query("a")
		long := sim.Query(strings.Repeat("x", 8000))
		odd := "/atlr/Frontier?type=frontier_request:1:DEFAULT&p1=a%3Db+c"
		elsewhere := strings.Replace(query, "/atlr/", "/atlr2/", 1)
		all := []string{object, other, sim.ManifestPath, longer.Path, alike.Path, query, query + "b", long, odd, elsewhere}
		for _, path := range all {
			s.Get(path, frontierID)
		}
		for _, c := range []struct{ args, gone []string }{
			{[]string{object}, []string{object}},
			{[]string{"http://s1.example.org:8000" + sim.ManifestPath}, []string{sim.ManifestPath}},
			{[]string{query, s.URL + odd, long}, []string{query, odd, long}},
			{[]string{"--repository", sim.Repository}, []string{object, other, sim.ManifestPath}},
			{[]string{"--servlet", "atlr", object}, []string{object, query, query + "b", long, odd}},
			{[]string{"--all"}, all},
		} {
			s.run(append([]string{"purge"}, c.args...)...).expect(0, "purged")
			for _, path := range all {
				if answer := s.Get(path, frontierID); answer.Status != 200 || answer.Hit() == slices.Contains(c.gone, path) {
					t.Errorf("after purge %.100s: %.100s has status %d and hit %t", c.args, path, answer.Status, answer.Hit())
				}
			}
		}

		for _, path := range []string{"/index.html", sim.Root + "/", sim.Root + "/data/*"} {
			s.run("purge", object, path).expect(1, "not a URL that this cache serves.*--repository")
		}
		if !s.Get(object).Hit() {
			t.Error("a purge that was refused took effect in part")
		}

		var report struct {
			Replicas []struct {
				Result struct{ Purged []struct{ Target string } }
			}
		}
		s.run("purge", "-o", "json", object).expect(0).decode(&report)
		if got := report.Replicas[0].Result.Purged; len(got) != 1 || got[0].Target != object {
			t.Errorf("as JSON: %+v", got)
		}
	})
}

func TestPurgeDropsAPageOfOneOfSquidsDestinations(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	// A destination may not be on loopback.
	harness.Run(t, "ip", "address", "add", "192.0.2.1", "dev", "lo")
	web := sim.StartAt(t, "192.0.2.1:8000", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=600")
		fmt.Fprint(w, "a list")
	}))
	s := newSite(t, harness.Squid)
	s.Apply(s.spec + "access: {destinations: [192.0.2.1]}")
	page, other := web.URL+"/a.crl", web.URL+"/b.crl"
	s.Get(page)
	s.Get(other)
	s.run("purge", page).expect(0, "purged /a.crl")
	if purged, kept := s.Get(page), s.Get(other); purged.Hit() || !kept.Hit() {
		t.Errorf("the purged page is a hit: %t; the other: %t", purged.Hit(), kept.Hit())
	}
	s.run("purge", "http://192.0.2.2:8000/a.crl").expect(1, "not a URL that this cache serves")
	harness.Eventually(t, "status counts the destination's pages", func() bool {
		return regexp.MustCompile(`(?m)^http +4 `).MatchString(s.run("status").stdout)
	})
}
