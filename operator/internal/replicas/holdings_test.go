package replicas

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestHoldingsAreListedByHitsThenRecencyAndTheOldestGiveWay(t *testing.T) {
	h := newHoldings(3 * holding{uri: "/a", host: "h"}.size())
	for _, uri := range []string{"/a", "/b", "/c"} {
		h.add(uri, "h")
	}
	h.hit("/a")
	h.add("/d", "h")
	var list strings.Builder
	if h.write(&list); list.String() != "h /a\nh /d\nh /c\n" {
		t.Errorf("got %q", list.String())
	}
}

func FuzzAListOfHoldingsGivesOnlyPathsWithinItsBudget(f *testing.F) {
	f.Add([]byte("s1.example.org /cvmfs/a/.cvmfspublished\ncache /atlr/Frontier/type=a\n"), uint16(1000))
	f.Add([]byte("\n /\nh @elsewhere/\nh /a b\r\nh //b\nh /a\r\r\n"), uint16(5000))
	f.Fuzz(func(t *testing.T, list []byte, budget uint16) {
		entries, kept := readHoldings(bytes.NewReader(list), int64(budget)), newHoldings(int64(budget))
		var size int64
		for _, entry := range entries {
			if size += entry.size(); size > int64(budget) || !strings.HasPrefix(entry.uri, "/") || strings.ContainsAny(entry.host+entry.uri, " \r\n") {
				t.Fatalf("took %+v, which makes %d bytes", entry, size)
			}
			kept.add(entry.uri, entry.host)
		}
		// What one replica has taken, the next reads from it.
		var written bytes.Buffer
		kept.write(&written)
		again := readHoldings(&written, int64(budget))
		if slices.Reverse(again); !slices.Equal(again, kept.entries.Values()) {
			t.Errorf("%+v came back as %+v", kept.entries.Values(), again)
		}
	})
}
