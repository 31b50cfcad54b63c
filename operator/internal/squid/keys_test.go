package squid

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

var testHelper = helper{netip.MustParseAddrPort("127.0.0.1:9"), newKeyer(plan.KeyRules{
	Destinations: `^(far|s1)\.test(:\d+)?$`, Mirrors: `^s1\.test/cvmfs/`, MirroredPaths: cvmfs.MirroredPattern + "|^/atlr/Frontier",
})}

func TestTheHelperKeysByHostOnlyWhatBelongsToThatHost(t *testing.T) {
	const query, status = "/atlr/Frontier/type=frontier_request:1&p1=a//b", "/cvmfs/a.org/.cvmfs_status.json"
	object := "/cvmfs/a.org/data/00/" + strings.Repeat("0", 38)
	formatKey := func(host, uri string) string { return key{host: host}.prefix() + uri + `" host_=` + host }
	for target, expected := range map[string]string{
		"http://near.test" + object:             object + `"`,
		"http://near.test/" + object:            object + `"`,
		"http://near.test/" + query:             query + `"`,
		"http://s1.test" + object:               object + `"`,
		"http://s1.test" + query:                formatKey("+s1.test", query),
		"http://near.test" + status:             formatKey("near.test", status),
		"http://near.test/opt" + object:         formatKey("near.test", "/opt"+object),
		"http://near.test" + query + "&sec=sig": formatKey("near.test", query+"&sec=sig"),
		"http://far.test:81" + object:           formatKey("+far.test:81", object),
		"http://far.test:81" + query:            formatKey("+far.test:81", query),
		"http://far.test:81/a%20b//c":           formatKey("+far.test:81", "/a%20b//c"),
		`http://near.test/"\host_=far.test`:     formatKey("near.test", `/\"\\host_=far.test`),
		`http://+far.test` + query + "&sec=sig": formatKey(anyHost, query+"&sec=sig"),
	} {
		var out strings.Builder
		if err := testHelper.serve(strings.NewReader("7 "+target+" 80\n"), &out); err != nil {
			t.Fatal(err)
		}
		if expected = `7 OK rewrite-url="http://127.0.0.1:9` + expected + "\n"; out.String() != expected {
			t.Errorf("%s:\n%sexpected\n%s", target, out.String(), expected)
		}
	}
}

func FuzzTheHelperSendsEveryRequestToTheFetcher(f *testing.F) {
	wellFormed := regexp.MustCompile(`(?s)^OK rewrite-url="http://127\.0\.0\.1:9/(?:[^"\\]|\\["\\])*"(?: host_=[^ "]+)?$`)
	for _, seed := range []string{"", "http://far.test/", "ftp://far.test/a", `http://a/\"`, "http://@far.test", "urn:a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		if answer := testHelper.rewriteURL(target); !wellFormed.MatchString(answer) {
			t.Error(answer)
		}
	})
}

func FuzzTheGateFindsTheKeyThatTheHelperMade(f *testing.F) {
	f.Add("far.test:81", "/a%20b?c")
	f.Add("near.test", "/atlr/Frontier/type=frontier_request:1&p1=a&sec=sig")
	f.Add("far.test", key{host: "far.test"}.prefix()+"/a")
	f.Fuzz(func(t *testing.T, host, uri string) {
		made := testHelper.getKey(host, uri)
		target, err := url.ParseRequestURI(made.prefix() + made.uri)
		if err != nil || !strings.HasPrefix(uri, "/") {
			return
		}
		request := &http.Request{RequestURI: made.prefix() + made.uri, URL: target, Header: http.Header{}}
		if found := testHelper.restore(request, cmp.Or(made.host, none), host); found != made || request.RequestURI != normalizeURI(uri) {
			t.Errorf("%+v came back as %+v, for %q", made, found, request.RequestURI)
		}
	})
}
