package frontier_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
)

var paths = map[string]frontier.Path{
	"/atlr":                                                  {Root: "/atlr", Servlet: "atlr"},
	"/FrontierProd/Frontier":                                 {Root: "/FrontierProd", Servlet: "FrontierProd"},
	sim.Query("eNor.-_"):                                     {Root: "/atlr", Servlet: "atlr", Query: true},
	"/site/db" + sim.Query("a"):                              {Root: "/site/db/atlr", Servlet: "atlr", Query: true},
	sim.Query("a") + "&sec=sig&ttl=short":                    {Root: "/atlr", Servlet: "atlr", Query: true, Signed: true},
	"/FrontierProd/Frontier?type=x&p1=a//b+c/":               {Root: "/FrontierProd", Servlet: "FrontierProd", Query: true},
	"/FrontierInt/Frontier/type=cert_request:1&encoding=pem": {Root: "/FrontierInt", Servlet: "FrontierInt", Query: true, Signed: true},
}

func TestPathsAreRead(t *testing.T) {
	for uri, wanted := range paths {
		if got, ok := frontier.ParsePath(uri); !ok || got != wanted {
			t.Errorf("%s: %+v, %v, want %+v", uri, got, ok, wanted)
		}
	}
}

var queryExpression = regexp.MustCompile(frontier.QueryPattern)

// checkPath holds an accepted path to its servlet, however a server decodes it.
func checkPath(t *testing.T, uri string) bool {
	t.Helper()
	parsed, ok := frontier.ParsePath(uri)
	if parsed.Query != queryExpression.MatchString(uri) {
		t.Fatalf("%q: %+v disagrees with QueryPattern", uri, parsed)
	}
	if !parsed.Query {
		if ok && path.Clean(uri) != "/atlr" && path.Clean(uri) != parsed.Root+"/Frontier" {
			t.Fatalf("%q is accepted", uri)
		}
		return ok
	}
	target, err := url.ParseRequestURI(uri)
	if err != nil || target.RequestURI() != uri {
		t.Fatalf("%q would not reach the origin as it is: %v", uri, err)
	}
	decoded := target.Path + "/"
	if !strings.HasPrefix(decoded, parsed.Root+"/Frontier/") || strings.Contains(decoded, "/../") ||
		strings.ContainsAny(decoded, "\\\x00\r\n") || strings.Contains(uri, ";") {
		t.Fatalf("%q is accepted, and decodes to %q", uri, target.Path)
	}
	return true
}

func TestNoAcceptedPathLeavesItsServlet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields(`/ / / . .. %2e %2f %5C %00 %20 % \ ; ? # & a a &sec=sig Frontier type= é`)
	accepted := 0
	for range 20_000 {
		uri := []string{[]string{"/", "/atlr", "/atlr/Frontier/type=", "/atlr/Frontier?type="}[random.IntN(4)]}
		for range random.IntN(6) {
			uri = append(uri, pieces[random.IntN(len(pieces))])
		}
		if checkPath(t, strings.Join(uri, "")) {
			accepted++
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d paths were accepted", accepted)
	}
}

func FuzzPath(f *testing.F) {
	for uri := range paths {
		f.Add(uri)
	}
	f.Fuzz(func(t *testing.T, uri string) { checkPath(t, uri) })
}

type verdict struct {
	failed, damaged, truncated, capped bool
	maxAge                             time.Duration
}

// read gives a trailer the body in pieces of a size.
func read(body []byte, size int) verdict {
	var trailer frontier.Trailer
	for piece := range slices.Chunk(body, size) {
		_, _ = trailer.Write(piece)
	}
	return verdict{trailer.Failed, trailer.Damaged, trailer.Truncated(), trailer.Capped, trailer.MaxAge}
}

var recordings = map[string]verdict{
	"good": {}, "good_chunked": {}, "good_keepalive": {},
	"empty":        {capped: true, maxAge: 300 * time.Second},
	"empty_late":   {capped: true, maxAge: 300 * time.Second},
	"error_early":  {failed: true},
	"error_late":   {failed: true, capped: true, maxAge: 300 * time.Second},
	"global_error": {failed: true},
	"truncated":    {truncated: true},
	"bad_md5":      {damaged: true},
}

func TestTheRecordedAnswersAreJudgedAlikeInAnyPieces(t *testing.T) {
	for name, wanted := range recordings {
		for _, size := range []int{1, 2, 7, 100, 1 << 20} {
			if got := read(sim.Recorded(name), size); got != wanted {
				t.Errorf("%s in pieces of %d: %+v, want %+v", name, size, got, wanted)
			}
		}
	}
}

func TestEveryCutOfAnAnswerIsSeen(t *testing.T) {
	body := []byte(strings.TrimSpace(string(sim.Recorded("good_keepalive"))))
	for size := range body {
		if !read(body[:size], 64).truncated {
			t.Errorf("not truncated: %q", body[:size])
		}
	}
	if read([]byte("-----BEGIN CERTIFICATE-----\n"), 64).truncated {
		t.Error("a certificate is truncated")
	}
}

func TestGeneratedAnswersAreJudgedByTheirElementsAndNotByTheirMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	messages := []string{"", "a > b", "<global_error/>", "</frontier>", "error='1' max_age='1'", strings.Repeat("ORA-03113 ", 500)}
	for range 2000 {
		var wanted verdict
		var body strings.Builder
		body.WriteString(`<?xml version="1.0"?><frontier version="3.42"><transaction>`)
		for range 1 + random.IntN(3) {
			code := random.IntN(8) / 7
			wanted.failed = wanted.failed || code != 0
			attributes := []string{fmt.Sprintf(`error="%d"`, code), `message="` + messages[random.IntN(len(messages))] + `"`}
			if age := time.Duration(random.IntN(600)) * time.Second; random.IntN(3) == 0 {
				attributes = append(attributes, fmt.Sprintf("max_age = '%.0f'", age.Seconds()))
				if !wanted.capped || age < wanted.maxAge {
					wanted.capped, wanted.maxAge = true, age
				}
			}
			random.Shuffle(len(attributes), func(i, j int) { attributes[i], attributes[j] = attributes[j], attributes[i] })
			fmt.Fprintf(&body, "<payload error=\"1\"><data>QUJD<keepalive /></data><quality\n%s/></payload>", strings.Join(attributes, " "))
		}
		if wanted.truncated = random.IntN(4) == 0; !wanted.truncated {
			body.WriteString("</transaction></frontier>\n")
		}
		if got := read([]byte(body.String()), 1+random.IntN(50)); got != wanted {
			t.Fatalf("%+v, want %+v: %s", got, wanted, &body)
		}
	}
}

func TestAnyChangeOfAPayloadIsSeenAndNoChangeOfItsLayout(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		body := sim.Answer(sim.SizedQuery("a", random.IntN(9000)), random.Int())
		start, end := bytes.Index(body, []byte("<data>"))+len("<data>"), bytes.Index(body, []byte("</data>"))
		at := start + random.IntN(end-start-4)
		for name, test := range map[string]struct {
			middle  string
			damaged bool
		}{
			"a line break": {"\r\n " + string(body[at]), false},
			"a keep-alive": {"\n   <keepalive />" + string(body[at]), false},
			"a loss":       {"", true},
			"a change":     {map[bool]string{false: "A", true: "B"}[body[at] == 'A'], true},
		} {
			changed := slices.Concat(body[:at], []byte(test.middle), body[at+1:])
			if got := read(changed, 1+random.IntN(3000)); got != (verdict{damaged: test.damaged}) {
				t.Fatalf("%s at %d: %+v: %s", name, at, got, changed)
			}
		}
	}
}

func FuzzTrailer(f *testing.F) {
	for name := range recordings {
		f.Add(sim.Recorded(name), uint8(3))
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		if whole, pieces := read(body, len(body)+1), read(body, int(size)+1); whole != pieces || whole.maxAge < 0 {
			t.Fatalf("%+v whole and %+v in pieces", whole, pieces)
		}
	})
}
