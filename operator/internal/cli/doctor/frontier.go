package doctor

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"regexp"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

var frontierProtocol = &protocol{
	service: plan.Frontier, flag: "servlet", field: "servlets", knownNames: knownServlets,
	read: readServlet,
	discover: func(ctx context.Context, s server, allowed func(string) bool) (string, error) {
		return firstFound(ctx, s, knownServlets, allowed, queryPath)
	},
	patternsOf: func(spec *v1alpha1.CacheProxySpec) (patterns [][]v1alpha1.NamePattern) {
		for _, o := range spec.Frontier.Origins {
			patterns = append(patterns, o.Servlets)
		}
		return patterns
	},
}

var knownServlets = []string{"atlr", "FrontierProd"}

// queryPath asks for `select 1 from dual`, which reaches the database and costs it nothing.
func queryPath(servlet string) string {
	return "/" + servlet + "/Frontier/type=frontier_request:1:DEFAULT&encoding=BLOBzip5&p1=eNorTs1JTS5RMFRIK8rPVUgpTcwBAD0rBmw_&ttl=short"
}

// CheckServlet fails unless a cache would take this for a servlet's name.
func CheckServlet(name string) error {
	if path, ok := frontier.ParsePath(queryPath(name)); !ok || path.Servlet != name {
		return fmt.Errorf("%q is not a servlet's name, such as atlr", name)
	}
	return nil
}

var errorText = regexp.MustCompile(`\b(?:msg|message)="([^"]*)"`)

func readServlet(ctx context.Context, s server, name string) (reading, error) {
	var body bytes.Buffer
	var trailer frontier.Trailer
	a, err := s.get(ctx, queryPath(name), maxText, io.MultiWriter(&body, &trailer))
	switch {
	case trailer.Failed:
		message := name + ": the servlet reports an error"
		if text := errorText.FindSubmatch(body.Bytes()); text != nil {
			message += fmt.Sprintf(": %.300s", html.UnescapeString(string(text[1])))
		}
		return reading{}, &fault{message, "The fault is in the Frontier server or its database. Tell the experiment's Frontier admins."}
	case err != nil:
		return reading{}, err
	case trailer.Damaged:
		return reading{}, &fault{name + ": its answer does not match its MD5", "Tell its admins. If all origins do this, suspect a proxy on the way."}
	case trailer.Truncated() || !bytes.Contains(body.Bytes(), []byte("<quality ")):
		return reading{}, &fault{name + ": what it sent is not a Frontier answer, or not a whole one", "Check the origin's URL and the servlet's name."}
	}
	return reading{answer: a, summary: "a good answer to a query"}, nil
}
