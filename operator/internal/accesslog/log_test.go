package accesslog

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func hit() engine.Transaction {
	return engine.Transaction{
		Service: plan.Frontier, Result: engine.Hit, Status: 200, BytesIn: 180, BytesOut: 1234,
		Detail: &engine.Detail{
			Start: time.Date(2026, 3, 4, 5, 6, 7, 89e6, time.UTC), Duration: 12500 * time.Microsecond,
			Client: "10.1.2.3", Method: "GET", Host: "frontier.example.org", URI: "/atlr/Frontier/type=a&p1=b", Protocol: "HTTP/1.0",
			FrontierID: `client "x"`, UserAgent: "agent",
		},
	}
}

func TestLayouts(t *testing.T) {
	refused := engine.Transaction{Result: engine.RefusedClient, Status: 403, Detail: &engine.Detail{Start: hit().Detail.Start, Client: "::1"}}
	for want, got := range map[string][]byte{
		`10.1.2.3 - - [04/Mar/2026:05:06:07.089 +0000] "GET http://frontier.example.org/atlr/Frontier/type=a&p1=b HTTP/1.0" 200 1234 TCP_MEM_HIT:HIER_NONE 12 "client \"x\" -" "-" "agent"`: appendFrontierSquid(nil, hit()),

		`::1 - - [04/Mar/2026:05:06:07.089 +0000] "- - -" 403 0 TCP_DENIED:HIER_NONE 0 "- -" "-" "-"`: appendFrontierSquid(nil, refused),

		`{"time":"2026-03-04T05:06:07.089Z","client":"10.1.2.3","method":"GET","url":"http://frontier.example.org/atlr/Frontier/type=a&p1=b","protocol":"HTTP/1.0","status":200,"service":"frontier","result":"hit","bytesIn":180,"bytesOut":1234,"seconds":0.0125,"frontierId":"client \"x\"","userAgent":"agent"}`: appendJSON(nil, hit()),

		`{"time":"2026-03-04T05:06:07.089Z","client":"::1","method":"","url":"","protocol":"","status":403,"result":"refused","reason":"client","bytesIn":0,"bytesOut":0,"seconds":0}`: appendJSON(nil, refused),
	} {
		if string(got) != want+"\n" {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestNoTextOfAClientBreaksALine(t *testing.T) {
	const word, quoted = `[!#-~]+`, `"(?:[ !#-\[\]-~]|\\["\\x])*"`
	layout := regexp.MustCompile(`^` + word + ` - - \[[^]]+\] "` + word + ` ` + word + ` ` + word + `" 200 1234 \S+ 12 ` + quoted + ` ` + quoted + ` ` + quoted + "\n$")
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		request := hit()
		d := request.Detail
		for _, field := range []*string{&d.Client, &d.Method, &d.Host, &d.URI, &d.Protocol, &d.FrontierID, &d.CVMFSInfo, &d.Referer, &d.UserAgent} {
			*field = ""
			for range random.IntN(6) {
				*field += []string{"\"", "\\", "\n", "\r", " ", "\x00", "\x1b", "\xff", "é", "/", "a"}[random.IntN(11)]
			}
		}
		if line := appendFrontierSquid(nil, request); !layout.Match(line) {
			t.Fatalf("%+v gave %q", *d, line)
		}
		if line := appendJSON(nil, request); !json.Valid(line) || countLines(line) != 1 {
			t.Fatalf("%+v gave %q", *d, line)
		}
	}
}

// slowOutput takes a tenth of a second for each write.
type slowOutput struct{ bytes.Buffer }

func (s *slowOutput) Write(text []byte) (int, error) {
	time.Sleep(100 * time.Millisecond)
	return s.Buffer.Write(text)
}

func TestNoLineIsLostAtTwentyThousandASecondOrAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out slowOutput
		log := New(&out)
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			for range 2000 {
				for range 20 {
					log.Add(v1alpha1.AccessLogJSON, hit())
				}
				time.Sleep(time.Millisecond)
			}
			stop()
		}()
		log.Run(ctx)
		if written, dropped := log.Counts(); written != 40_000 || dropped != 0 || countLines(out.Bytes()) != 40_000 {
			t.Errorf("counted %d written and %d dropped, and got %d", written, dropped, countLines(out.Bytes()))
		}
	})
}

func TestABlockedAndThenClosedOutputDropsAndCountsEveryLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log := New(writer)
		go log.Run(t.Context())
		long := hit()
		long.Detail.URI = "/" + strings.Repeat("a", 8192)
		const lines = 3000
		for range lines {
			log.Add(v1alpha1.AccessLogFrontierSquid, long)
		}
		if _, dropped := log.Counts(); dropped == 0 {
			t.Error("24 MB of lines were all queued")
		}
		_ = reader.Close()
		time.Sleep(time.Second)
		if written, dropped := log.Counts(); written != 0 || dropped != lines {
			t.Errorf("counted %d written and %d dropped", written, dropped)
		}
	})
}
