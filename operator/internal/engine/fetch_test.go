package engine

import (
	"net/http"
	"testing"
)

func TestADirectiveCountsInEitherHeaderInAnyLineAndInAnyCase(t *testing.T) {
	for _, test := range []struct {
		header http.Header
		want   bool
	}{
		{http.Header{}, false},
		{http.Header{"Cache-Control": {"max-stale=1,No-Cache"}}, true},
		{http.Header{"Cache-Control": {"max-stale=1", "no-cache"}}, true},
		{http.Header{"Pragma": {"no-cache"}}, true},
		{http.Header{"Cache-Control": {"no-"}, "Pragma": {"cache"}}, false},
	} {
		if got := AsksFor(&http.Request{Header: test.header}, "no-cache"); got != test.want {
			t.Errorf("%v: %t", test.header, got)
		}
	}
}
