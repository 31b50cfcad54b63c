package gateway

import (
	"math/rand/v2"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// tableOf takes routes as HOST/PREFIX, with a "!" in front of the guarded ones.
func tableOf(addresses ...string) *plan.Plan {
	p := &plan.Plan{}
	for _, address := range addresses {
		address, guarded := strings.CutPrefix(address, "!")
		host, _, _ := strings.Cut(address, "/")
		r := plan.Route{Host: host, Prefix: address[len(host):]}
		if guarded {
			r.Auth = &plan.Auth{URL: "http://check/" + address}
		}
		p.Routes = append(p.Routes, r)
	}
	return p
}

var nested = new(Gateway).newTable(tableOf("h", "!h/admin", "h/admin/pub", "!h/admin/pub/keys", "!h/a/b"), &table{})

func decode(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

var slashes, parameters = regexp.MustCompile(`/+`), regexp.MustCompile(`;[^/]*`)

// habits are things that web servers do to a path before they route it, written apart from the code under test.
var habits = []func(string) string{
	decode,
	path.Clean,
	strings.ToLower,
	func(p string) string { return strings.ReplaceAll(p, `\`, "/") },
	func(p string) string { return slashes.ReplaceAllString(p, "/") },
	func(p string) string { return parameters.ReplaceAllString(p, "") },
	func(p string) string { return strings.NewReplacer("%2e", ".", "%2E", ".", "%61", "a").Replace(p) },
}

// checkPath fails if the path is let through, and some origin would take it for one under a guard that
// is more specific than the route that was chosen.
func checkPath(t *testing.T, raw string, random *rand.Rand) (letThrough bool) {
	sent := escapePath(raw)
	chosen, err := nested.find("h", sent)
	if err != nil {
		return false
	}
	for range 40 {
		read := sent
		for range random.IntN(7) {
			read = habits[random.IntN(len(habits))](read)
		}
		if taken := nested.sites["h"].longest(read); taken != nil && taken.guard != nil && taken.guard != chosen.guard {
			t.Fatalf("%q goes to the route %q, and an origin may read it as %q", sent, chosen.Prefix, read)
		}
	}
	return true
}

func TestNoOriginCanTakeAPathForOneUnderAnotherGuard(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	pieces := strings.Fields(`/ / / / /admin /admin admin ADMIN %61dmin /pub pub Pub /keys /a /b a b x . .. %2e %2E%2e %2f %2F %252f \ %5c ; ;x %3b %25 %3f`)
	letThrough := 0
	const paths = 20000
	for range paths {
		raw := []string{"/"}
		for range random.IntN(7) {
			raw = append(raw, pieces[random.IntN(len(pieces))])
		}
		if checkPath(t, strings.Join(raw, ""), random) {
			letThrough++
		}
	}
	if letThrough < paths/2 {
		t.Errorf("only %d paths were let through", letThrough)
	}
}

func FuzzSpelling(f *testing.F) {
	for _, seed := range []string{"/admin", "/x/..;/admin", "/;a%2fb/admin", "/admin%2fPub", "/%", "?0", "/\xff{}", "/ａdmin"} {
		f.Add("H.:80", seed)
	}
	f.Fuzz(func(t *testing.T, host, raw string) {
		name, port := splitHost(host)
		if again, samePort := splitHost(name + port); again != name || samePort != port || strings.HasSuffix(name, ".") || name != strings.ToLower(name) {
			t.Errorf("%q gives %q and %q", host, name, port)
		}
		// The gateway takes the query off first.
		raw, _, _ = strings.Cut(raw, "?")
		decoded, err := url.PathUnescape("/" + raw)
		if err != nil {
			return // net/http refuses it
		}
		if sent := escapePath("/" + raw); (&url.URL{Path: decoded, RawPath: sent}).EscapedPath() != sent {
			t.Errorf("the origin would not get %q", sent)
		}
		checkPath(t, "/"+raw, rand.New(rand.NewPCG(1, 9)))
	})
}

func TestEverySpellingOfAHostIsOneName(t *testing.T) {
	for header, want := range map[string]string{
		"a.org": "a.org", "A.Org": "a.org", "a.org.": "a.org", "a.org:80": "a.org", "a.org.:": "a.org",
		"a.org..": "", ".a.org": "", "a..org": "", "a.org:x": "", "a.org:80:80": "", "u@a.org": "", "a.org/x": "", "*.a.org": "", "\u212a.org": "", "": "",
	} {
		if got, _ := splitHost(header); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestOrdinaryPathsAreLetThrough(t *testing.T) {
	for _, path := range []string{"/", "/a%20b", "/100%25", "/files/a%2Fb", "/proxy/http://x/y", "/a;jsessionid=1", "/.well-known/x", "/v1...v2", "/caf%C3%A9", "/administrator", "/admin/pub/A"} {
		if _, err := nested.find("h", path); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}
