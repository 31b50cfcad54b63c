package cli

import (
	"fmt"
	"net/http"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestTheCommandsWorkOnAGateway(t *testing.T) {
	t.Parallel()
	pages := sim.Start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=3000")
		fmt.Fprint(w, "a page")
	}))
	tokens := sim.Start(t, http.NotFoundHandler())
	s := &site{t: t, Cache: harness.Start(t, fmt.Sprintf(`
http:
  routes:
  - {host: www.example.org, origins: [{url: %q}]}
  - {host: api.example.org, origins: [{url: %[1]q}], auth: {url: "%s/check"}}`, pages.URL, tokens.URL))}

	const host = "Host: www.example.org"
	s.Get("/a?b=c", host)
	s.Get("/other", host)
	s.run("purge", "https://www.example.org/a?b=c").expect(0, "purged")
	if purged, other := s.Get("/a?b=c", host), s.Get("/other", host); purged.Hit() || !other.Hit() {
		t.Errorf("the purged page is a hit: %t; the other: %t", purged.Hit(), other.Hit())
	}
	s.run("purge", "--repository", sim.Repository).expect(1, "does not serve CVMFS")
	s.run("status").expect(0, `^http +[0-9]`, `^  `+s.URL+`$`)

	run(t, nil, "doctor", "--url", s.URL, "--admin", s.AdminURL).expect(0, "Nothing is wrong")
	s.run("doctor").expect(0, `^ok +`+pages.Addr+` +origin of www\.example\.org`, `^ok +`+tokens.Addr+` +token service`)
	tokens.Stop()
	s.run("doctor").expect(1, `^FAIL +`+tokens.Addr+` +token service of api\.example\.org: refuses connections`)
}
