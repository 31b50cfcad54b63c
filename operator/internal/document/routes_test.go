package document

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
)

func compress(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.Bytes()
}

func gatewayOf(count int) string {
	var document strings.Builder
	document.WriteString(head + "spec:\n  http:\n    routes:\n")
	for i := range count {
		fmt.Fprintf(&document, "    - {host: app%d.example.org, origins: [{url: \"http://app%d\"}]}\n", i, i)
	}
	return document.String()
}

func TestAWrongRouteIsRefusedAtItsPositionAmongKnownOnes(t *testing.T) {
	good := gatewayOf(5)
	for route, want := range map[string]string{
		`{host: "a.org:80", origins: [{url: "http://a"}]}`: "routes[5].host",
		`{host: "*", origins: [{url: "http://a"}]}`:        "routes[5].host",
		`{host: a.org}`: "routes[5].origins: Required",
		`{host: a.org, origins: [{url: "http://a/path"}]}`:                                         "routes[5].origins[0].url",
		`{host: a.org, origins: [{url: "http://a"}], pathPrefix: api}`:                             "routes[5].pathPrefix",
		`{host: a.org, origins: [{url: "http://a"}], pathPrefix: /a/../b}`:                         "routes[5].pathPrefix",
		`{host: a.org, origins: [{url: "http://a"}], auht: {url: "http://b"}}`:                     "routes[5].auht: Forbidden: unknown field",
		`{host: a.org, origins: [{url: "http://a"}], auth: {}}`:                                    "routes[5].auth.url: Required",
		`{host: a.org, origins: [{url: "http://a"}], auth: {url: "http://b", cacheFor: "30"}}`:     "routes[5].auth.cacheFor",
		`{host: a.org, origins: [{url: "http://a"}], auth: {url: "http://b", copyHeaders: [a b]}}`: "routes[5].auth.copyHeaders[0]",
	} {
		if _, err := Parse([]byte(good)); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := Parse([]byte(good + "    - " + route)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s:\n got: %v\nwant: %s", route, err, want)
			}
		}
	}
}

func TestFiveThousandRoutesAreTheLimit(t *testing.T) {
	if cache, err := Parse([]byte(gatewayOf(5000))); err != nil || len(cache.Spec.HTTP.Routes) != 5000 {
		t.Fatal(err)
	}
	if _, err := Parse([]byte(gatewayOf(5001))); err == nil || !strings.Contains(err.Error(), "spec.http.routes: Too many: 5001: must have at most 5000") {
		t.Error(err)
	}
}

func TestACompressedFileMustBeWholeAndWithinTheLimit(t *testing.T) {
	good := compress(gatewayOf(1))
	for want, content := range map[string][]byte{
		"limit of 4 MiB": compress(strings.Repeat("#", MaxSize+1)),
		"unexpected EOF": good[:len(good)-4],
	} {
		if _, err := Parse(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
