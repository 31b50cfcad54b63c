package plan_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func resolve(spec string) (*plan.Plan, error) {
	cache, err := document.Parse([]byte("apiVersion: cacheproxy.dev/v1alpha1\nkind: CacheProxy\nmetadata: {name: site}\nspec: " + spec))
	if err != nil {
		return nil, err
	}
	return plan.New(cache)
}

func mustResolve(t *testing.T, spec string) *plan.Plan {
	t.Helper()
	p, err := resolve(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func addresses(origins []plan.Origin) []string {
	var all []string
	for _, origin := range origins {
		all = append(all, origin.Address())
	}
	return all
}

func TestPresetsKnowWhichServerHoldsWhat(t *testing.T) {
	p := mustResolve(t, "{cvmfs: {}, frontier: {}}")
	for _, test := range []struct {
		upstreams      *plan.Upstreams
		name, has, not string
	}{
		{p.CVMFS, "atlas.cern.ch", "cvmfs-stratum-one.cern.ch:8000", "cvmfs01.nikhef.nl:8000"},
		{p.CVMFS, "auger.egi.eu", "cvmfs01.nikhef.nl:8000", "cvmfs-stratum-one.cern.ch:8000"},
		{p.CVMFS, "software.eessi.io", "aws-eu-central-s1.eessi.science:80", "cvmfs01.nikhef.nl:8000"},
		{p.CVMFS, "soft.computecanada.ca", "cvmfs-s1-beluga.computecanada.ca:8000", "cvmfs01.nikhef.nl:8000"},
		{p.CVMFS, "data.galaxyproject.org", "cvmfs1-psu0.galaxyproject.org:80", "cvmfs01.nikhef.nl:8000"},
		{p.CVMFS, "euclid.in2p3.fr", "cceuclids1.in2p3.fr:80", "cvmfs-s1.gsi.de:80"},
		{p.CVMFS, "unknown.example.org", "cvmfs01.nikhef.nl:8000", "cvmfs-s1.gsi.de:80"},
		{p.CVMFS, "ilc.desy.de", "cvmfs-stratum-one.cern.ch:8000", "aws-eu-central-s1.eessi.science:80"},
		{p.Frontier, "atlr", "v4f.cern.ch:80", "cmsfrontier.cern.ch:8000"},
		{p.Frontier, "FrontierProd", "cmsfrontier4.cern.ch:8000", "v4f.cern.ch:80"},
	} {
		if got := addresses(test.upstreams.Eligible(test.name)); !slices.Contains(got, test.has) || slices.Contains(got, test.not) {
			t.Errorf("%s: %v", test.name, got)
		}
	}
}

func TestOriginsReplaceThePresetsUnlessPresetsIsTrue(t *testing.T) {
	const origins = `origins: [{url: "http://s1.example.org"}]`
	for spec, expected := range map[string]string{
		origins:                     "[s1.example.org:80]",
		origins + ", presets: true": "[s1.example.org:80 cvmfs-s1.gsi.de:80]",
		"presets: true":             "[cvmfs-s1.gsi.de:80]",
		"presets: false":            "[]",
	} {
		if got := fmt.Sprint(addresses(mustResolve(t, "{cvmfs: {"+spec+"}}").CVMFS.Eligible("fairsoft.gsi.de"))); got != expected {
			t.Errorf("%s: %s, expected %s", spec, got, expected)
		}
	}
}

func TestOriginPathLocatesARepository(t *testing.T) {
	for path, expected := range map[string]string{
		"": "/cvmfs/sw.example.org", "/": "/cvmfs/sw.example.org", "/cvmfs/": "/cvmfs/sw.example.org", "/My-Bucket": "/My-Bucket/sw.example.org",
		"/cvmfs/@fqrn@": "/cvmfs/sw.example.org", "/opt/@org@/": "/opt/sw", "/b-@fqrn@/@fqrn@": "/b-sw.example.org/sw.example.org",
		"/bucket/sw.example.org": "/bucket/sw.example.org",
	} {
		origin := mustResolve(t, `{cvmfs: {origins: [{url: "HTTP://S3.example.org:8000`+path+`"}]}}`).CVMFS.Origins[0]
		if got := origin.GetRoot("/cvmfs", "sw.example.org"); got != expected || origin.URL.String() != "http://s3.example.org:8000" {
			t.Errorf("%q: %s on %s, expected %s", path, got, origin.URL, expected)
		}
	}
	for _, path := range []string{"/../x", "/a?b", "/a//b", "/a%2f", "/a b"} {
		if _, err := resolve(`{cvmfs: {origins: [{url: "http://s3.example.org` + path + `"}]}}`); err == nil {
			t.Errorf("%q is accepted", path)
		}
	}
}

func TestOriginsKeepTheirOrderAndAreNormalised(t *testing.T) {
	p := mustResolve(t, `{cvmfs: {origins: [{url: "HTTPS://B.Example.org/", repositories: ["*.Example.org"]}, {url: "http://[2001:DB8::1]:8000"}]}}`)
	for name, want := range map[string]string{"sw.example.org": "[b.example.org:443 [2001:db8::1]:8000]", "sw.other.org": "[[2001:db8::1]:8000]"} {
		if got := fmt.Sprint(addresses(p.CVMFS.Eligible(name))); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestOnlyPrivateAddressesAreServedByDefault(t *testing.T) {
	p := mustResolve(t, "{cvmfs: {}, monitoring: {snmp: {}}}")
	private, public, poller := netip.MustParseAddr("10.1.1.1"), netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("128.142.1.1")
	if !p.Clients.Allows(private) || p.Clients.Allows(public) || p.Clients.Allows(poller) {
		t.Errorf("clients: %v", p.Clients)
	}
	if !p.SNMP.Sources.Allows(private) || p.SNMP.Sources.Allows(public) || !p.SNMP.Sources.Allows(poller) {
		t.Errorf("SNMP sources: %v", p.SNMP.Sources)
	}
}

func TestDestinationsMatchWholeNames(t *testing.T) {
	p := mustResolve(t, `{cvmfs: {}, access: {destinations: ["*.Example.org", crl.example.net.]}}`)
	for host, want := range map[string]bool{
		"a.example.org": true, "A.B.example.org.:8000": true, "crl.example.net": true,
		"example.org": false, "badexample.org": false, "a.example.org.evil.test": false, "crlxexample.net": false, "evil.test/.example.org": false,
	} {
		if p.Destinations.Match(host) != want {
			t.Errorf("Match(%q) = %t", host, !want)
		}
	}
}

func TestABundleWithoutACertificateIsRefused(t *testing.T) {
	if _, err := resolve(`{cvmfs: {}, upstream: {caBundle: "-----BEGIN CERTIFICATE-----"}}`); err == nil || !strings.Contains(err.Error(), "spec.upstream.caBundle") {
		t.Error(err)
	}
}

func TestTheDerivedMemoryIsTheMostThatTheCRDAccepts(t *testing.T) {
	for _, limit := range []int64{244, 256, 1024, 8 << 10, 48 << 10, 1 << 20} {
		resources := fmt.Sprintf("cvmfs: {}, resources: {limits: {memory: %dMi}}", limit)
		memory := mustResolve(t, "{"+resources+"}").Sizing.Memory() / plan.MiB
		if limit >= 8<<10 && memory*4 < limit*3 {
			t.Errorf("%d MiB gives only %d", limit, memory)
		}
		for extra, fits := range []bool{true, false} {
			if _, err := resolve(fmt.Sprintf("{%s, storage: {memory: %dMi}}", resources, memory+int64(extra))); (err == nil) != fits {
				t.Errorf("%d+%d MiB in %d: %v", memory, extra, limit, err)
			}
		}
	}
	mustResolve(t, "{cvmfs: {}, storage: {memory: 32Gi, transient: 1Gi}, resources: {limits: {memory: 48Gi}}}")
}

func TestTheDiskTiersMemoryComesOutOfTheLimit(t *testing.T) {
	for _, c := range []struct {
		memory, resources string
		stores, disk      int64
	}{
		{"", "{}", 609, 102},
		{"", "{limits: {memory: 244Mi}}", 64, 8},
		{"", "{limits: {memory: 512Mi}}", 219, 78},
		{"memory: 64Mi,", "{}", 64, 75},
		{"memory: 512Mi,", "{limits: {memory: 826Mi}}", 512, 26},
		{"memory: 512Mi,", "{limits: {memory: 2Gi}}", 512, 97},
	} {
		s := mustResolve(t, fmt.Sprintf("{cvmfs: {}, storage: {%s disk: {size: 1Ti}}, resources: %s}", c.memory, c.resources)).Sizing
		if s.Memory()/plan.MiB != c.stores || s.Disk/plan.MiB != c.disk {
			t.Errorf("%+v: got %d and %d MiB", c, s.Memory()/plan.MiB, s.Disk/plan.MiB)
		}
	}
}

func TestAnEditIsHeldToWhatOnlyARestartCanChange(t *testing.T) {
	const before = "cvmfs: {}, storage: {memory: 64Mi, disk: {size: 1Gi}}"
	for edit, restart := range map[string]bool{
		before: false,
		"cvmfs: {}, storage: {memory: 64Mi, disk: {size: 2Gi}}":                                                false,
		"cvmfs: {}, storage: {memory: 65Mi, disk: {size: 1Gi}}":                                                true,
		"cvmfs: {}, storage: {memory: 64Mi}":                                                                   true,
		"cvmfs: {}, storage: {memory: 64Mi, disk: {size: 1Gi, encryption: {keySecretRef: {name: a, key: b}}}}": true,
		before + ", engine: Squid":                                                                             true,
		before + ", frontier: {}":                                                                              true,
		"http: {routes: [{host: a, origins: [{url: 'http://a'}]}]}":                                            true,
	} {
		running, next := mustResolve(t, "{"+before+"}"), mustResolve(t, "{"+edit+", access: {clients: [192.0.2.1]}}")
		if got := next.HoldTo(running); got != restart {
			t.Errorf("%s: restart needed is %v", edit, got)
		}
		if next.Engine != running.Engine || next.Sizing != running.Sizing || next.Disk == nil || next.Disk.Key != nil || next.Routes != nil {
			t.Errorf("%s: not held: %+v", edit, next)
		}
		if len(next.Clients) != 1 {
			t.Errorf("%s: the new ACL did not go live", edit)
		}
	}
}

func TestASpecMeansTheSameHoweverItsAddressesAreTyped(t *testing.T) {
	spec := func(origin, route, clients, destination string) []*plan.Plan {
		return []*plan.Plan{
			mustResolve(t, fmt.Sprintf(`{cvmfs: {origins: [{url: %[1]q}]}, frontier: {origins: [{url: %[1]q}]}, upstream: {proxy: %[1]q},
				access: {clients: %[2]s, destinations: [%[3]q]}, monitoring: {snmp: {sources: %[2]s}}}`, origin, clients, destination)),
			mustResolve(t, fmt.Sprintf(`{http: {routes: [{%s}]}}`, route)),
		}
	}
	clean := spec("http://s1.example.org:8000", `host: a.example.org, pathPrefix: /api, origins: [{url: "http://api:80"}]`,
		`[10.0.0.0/8, "!10.9.0.7/32", "2001:db8::/32"]`, "*.example.org")
	typed := spec("HTTP://S1.Example.ORG:8000/", `host: A.Example.org., pathPrefix: /api/, origins: [{url: "http://API:80/"}]`,
		`["2001:DB8::1/32", "! 10.9.0.7", 10.1.2.3/8, 10.0.0.0/8]`, "*.EXAMPLE.org.")
	if !reflect.DeepEqual(clean, typed) {
		t.Errorf("clean: %+v, %+v\ntyped: %+v, %+v", clean[0], clean[1], typed[0], typed[1])
	}
}
