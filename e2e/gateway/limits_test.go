package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

func TestAHundredHeadersAreServedAndMoreAreServedOrRefusedAsTheClientsFault(t *testing.T) {
	t.Parallel()
	g := start(t, route("api.test/", newOrigin(t, "api").URL, newTokens(t).auth("30s")))
	held := "api.test" + with("/held", public)
	g.get(t, held, bearer("good-ann"))
	for count := 100; count <= 122; count++ {
		// Host is one more.
		headers := append(slices.Repeat([]string{"X-Filler: 1"}, count-2), bearer("good-ann"))
		answers := map[string]answer{
			"a hit":  g.get(t, held, headers...),
			"a miss": g.get(t, "api.test"+with(fmt.Sprint("/", count), public), headers...),
			"a pass": g.do(t, http.MethodDelete, "api.test/", "", headers...),
			"a pipe": g.do(t, http.MethodPost, "api.test/", "0\r\n\r\n", append(headers[1:], "Transfer-Encoding: chunked")...),
		}
		for what, got := range answers {
			refused := got.Status == http.StatusBadRequest || got.Status == http.StatusRequestHeaderFieldsTooLarge
			if got.Status != http.StatusOK && (count == 100 || !refused) {
				t.Errorf("%s with %d headers: %v", what, count, got)
			}
		}
	}
}
