package monitor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

func TestHealthyOriginsDoNotHideTheLossOfOthersThatTheyCannotReplace(t *testing.T) {
	const limited = `cvmfs: {origins: [{url: "http://a", repositories: ["*.Example.org"]}, {url: "http://b", repositories: [sw.example.org, x.example.net]}]}`
	for _, c := range []struct {
		name, spec string
		// These are the starts of addresses.
		down, inUse []string
		want        string
	}{
		{"ATLAS's servers", "frontier: {}", []string{"v4f"}, []string{"v4f", "cms"}, "atlr=0 frontier*=5"},
		{"one of ATLAS's", "frontier: {}", []string{"v4fb"}, []string{"v4f"}, "atlr=1"},
		{"ATLAS's servers at a site of CMS", "frontier: {}", []string{"v4f"}, []string{"cms"}, "frontier*=5"},
		{"every server, before any client", "frontier: {}", []string{"v4f", "cms"}, nil, ""},
		{"a domain's origin", limited, []string{"a:"}, nil, "*.example.org=0 sw.example.org=1 x.example.net=1"},
		{"an origin that another partly replaces", limited, []string{"b:"}, nil, "*.example.org=1 sw.example.org=1 x.example.net=0"},
		{"the origin of all other names", `cvmfs: {origins: [{url: "http://a", repositories: [x.org]}, {url: "http://b"}]}`, []string{"b:"}, nil, "*=0 x.org=1"},
	} {
		cache, err := document.Parse([]byte("{apiVersion: cacheproxy.dev/v1alpha1, kind: CacheProxy, metadata: {name: a}, spec: {" + c.spec + "}}"))
		if err != nil {
			t.Fatal(err)
		}
		p, err := plan.New(cache)
		if err != nil {
			t.Fatal(err)
		}
		service, upstreams := plan.CVMFS, p.CVMFS
		if upstreams == nil {
			service, upstreams = plan.Frontier, p.Frontier
		}
		origins := []snapshot.Origin{{Service: service, Address: snapshot.Destinations, Healthy: true}}
		for _, o := range upstreams.Origins {
			starts := func(prefix string) bool { return strings.HasPrefix(o.Address(), prefix) }
			origin := snapshot.Origin{Service: service, Address: o.Address(), Healthy: !slices.ContainsFunc(c.down, starts)}
			if !o.Preset || slices.ContainsFunc(c.inUse, starts) {
				origins = append(origins, origin)
			}
		}
		var got []string
		for _, group := range groupHealth(originGroups(p), origins) {
			got = append(got, fmt.Sprintf("%s=%d", group.Pattern, group.Healthy))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("without %s: got %s, want %s", c.name, got, c.want)
		}
	}
}
