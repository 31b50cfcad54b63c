package varnish

import (
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

func TestABackendsCountsDoNotFallWhenItsVCLGoes(t *testing.T) {
	var c counters
	for _, reading := range []struct {
		loaded map[string]engine.Counter
		want   uint64
	}{
		{map[string]engine.Counter{"VBE.load1.fetcher.req": {Value: 5}}, 5},
		{map[string]engine.Counter{"VBE.load1.fetcher.req": {Value: 6}, "VBE.load2.fetcher.req": {Value: 1}}, 7},
		{map[string]engine.Counter{"VBE.load2.fetcher.req": {Value: 2}}, 8},
		{map[string]engine.Counter{"VBE.load2.fetcher.req": {Value: 2}}, 8},
	} {
		if got := c.foldBackends(reading.loaded)["VBE.fetcher.req"].Value; got != reading.want {
			t.Errorf("%v: %d", reading.loaded, got)
		}
	}
}
