package squid

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/golden"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheConfigurationMatchesItsGoldenFileAndSquidTakesIt(t *testing.T) {
	for _, name := range []string{"cvmfs", "everything"} {
		t.Run(name, func(t *testing.T) {
			cache := must(document.Parse(must(document.ReadFile(filepath.Join("testdata", name+".yaml")))))
			got := must(Render(must(plan.New(cache))))
			golden.Assert(t, got, name+".golden")
			if err := check(t.Context(), got); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABadConfigurationIsRefusedInSquidsWords(t *testing.T) {
	if err := check(t.Context(), "http_access allow nobody_known\n"); err == nil || !strings.Contains(err.Error(), "nobody_known") {
		t.Error(err)
	}
}

func TestTheRangesAllowWhatTheListDoesAndNeverTouch(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	address := func() netip.Addr {
		if random.IntN(2) == 0 {
			return netip.AddrFrom4([4]byte{byte(random.IntN(2) * 128), 1, byte(random.IntN(4)), byte(random.IntN(8))})
		}
		return netip.AddrFrom16([16]byte{0: byte(random.IntN(2) * 128), 1: 1, 14: byte(random.IntN(4)), 15: byte(random.IntN(8))})
	}
	for range 500 {
		var rules []string
		for range 1 + random.IntN(8) {
			base := address()
			bits := []int{0, 1, 8, base.BitLen() - 9, base.BitLen() - 8, base.BitLen() - 2, base.BitLen()}[random.IntN(7)]
			rules = append(rules, fmt.Sprintf("%s%s/%d", []string{"", "!"}[random.IntN(2)], base, bits))
		}
		list := must(acl.Parse(rules))
		var spans [][2]netip.Addr
		for _, text := range allowedRanges(list) {
			ends := strings.Split(text, "-")
			span := [2]netip.Addr{netip.MustParseAddr(ends[0]), netip.MustParseAddr(ends[len(ends)-1])}
			if span[1].Less(span[0]) || len(spans) > 0 && !spans[len(spans)-1][1].Next().Less(span[0]) {
				t.Fatalf("%v: %v", rules, allowedRanges(list))
			}
			spans = append(spans, span)
		}
		for range 50 {
			client, inside := address(), false
			for _, span := range spans {
				// Squid compares IPv4 addresses in their IPv6 form.
				wide := func(a netip.Addr) netip.Addr { return netip.AddrFrom16(a.As16()) }
				inside = inside || !wide(client).Less(wide(span[0])) && !wide(span[1]).Less(wide(client))
			}
			if inside != list.Allows(client) {
				t.Fatalf("%v: %s is in %v: %t", rules, client, allowedRanges(list), inside)
			}
		}
	}
}
