package behaviour

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// slowQuery runs a query that ends only after its client has seen two keep-alives. It returns the
// body without them.
func (s *site) slowQuery(origin servlet, uri string, ending sim.Fault) ([]byte, error) {
	s.t.Helper()
	release := make(chan struct{})
	origin.SetFault(sim.SlowQuery(100*time.Millisecond, release, ending))
	defer origin.SetFault(nil)
	response := s.open(uri, frontierID)
	defer response.Body.Close()
	var body bytes.Buffer
	reader := bufio.NewReader(io.TeeReader(response.Body, &body))
	for strings.Count(body.String(), "<keepalive />") < 2 {
		_, err := reader.ReadBytes('>')
		must(s.t, err)
	}
	close(release)
	_, err := io.Copy(io.Discard, reader)
	return withoutKeepAlives(body.Bytes()), err
}

func withoutKeepAlives(body []byte) []byte {
	return bytes.ReplaceAll(body, []byte("\n   <keepalive />"), nil)
}

func TestKeepAlivesStreamAndTheAnswerIsStored(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		uri := sim.Query("slow")
		body, err := s.slowQuery(origins[0], uri, nil)
		must(t, err)
		must(t, sim.VerifyAnswer(uri, 1, body))
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "queries", origins[0].Count(uri)+origins[1].Count(uri), 1)
	})
}

func TestTheRealClientsHTTP10WithKeepAliveAndItsLongestURL(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		client := s.dial()
		ask := func(uri, cacheControl string) harness.Answer {
			answer := client.send(http.MethodGet, uri, "HTTP/1.0",
				frontierID, "Cache-Control: "+cacheControl, "Connection: keep-alive")
			wantStatus(t, answer, http.StatusOK)
			if answer.Header.Get("Connection") != "keep-alive" || answer.Header.Get("Content-Length") == "" || answer.Header.Get("Content-Encoding") != "" {
				t.Fatalf("the connection cannot be kept: %v", answer.Header)
			}
			return answer
		}
		long := sim.Query(strings.Repeat("eNor.-_A", 1010))
		for _, cacheControl := range []string{"max-stale=1", "max-stale=1", "max-stale=1,max-age=0", "max-stale=1,no-cache"} {
			wantVersion(t, long, 1, ask(long, cacheControl))
		}
		want(t, "requests", origin.Count(long), 3)
		origin.SetFault(sim.Replay("good_chunked"))
		want(t, "a chunked answer", string(ask(sim.Query("chunked"), "max-stale=1").Body), string(sim.Recorded("good_chunked")))
	})
}

func TestSignedAnswersComeFromTheServerThatIsNamed(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[1].SetVersion(2)
		signed := sim.Query("a") + "&sec=sig"
		for range 2 {
			wantVersion(t, signed, 2, s.getFrom(origins[1].Addr, signed, frontierID))
			wantVersion(t, signed, 1, s.getFrom(origins[0].Addr, signed, frontierID))
		}
		want(t, "requests", origins[0].Count(signed)+origins[1].Count(signed), 2)
		withoutPort, _, _ := net.SplitHostPort(origins[1].Addr)
		wantVersion(t, signed, 2, s.getFrom(withoutPort, signed, frontierID))
		wantVersion(t, signed, 1, s.query(signed))

		const certificate, pem = "/atlr/Frontier/type=cert_request:1&encoding=pem", "-----BEGIN CERTIFICATE-----\n"
		origins[1].SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			_, _ = io.WriteString(w, pem)
			_ = http.NewResponseController(w).Flush()
		})
		answer := s.getFrom(origins[1].Addr, certificate, frontierID)
		want(t, "certificate", string(answer.Body), pem)
		want(t, "its length", answer.Header.Get("Content-Length"), "28")

		t.Log("another server's signature would be of no use")
		origins[0].Stop()
		expectProxyFailover(t, s.getFrom(origins[0].Addr, sim.Query("b")+"&sec=sig", frontierID))
		expectProxyFailover(t, s.query(sim.Query("b")+"&sec=sig"))
	})
}

func TestATLASsProbeGetsTheOriginsRedirect(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].Stop()
		answer := s.get("/atlr")
		wantStatus(t, answer, http.StatusFound)
		want(t, "Location", answer.Header.Get("Location"), "/atlr/")
		origins[1].Stop()
		expectProxyFailover(t, s.get("/atlr"))
	})
}

func TestALateErrorReachesItsClientWholeAndNoOther(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		uri := sim.Query("late")
		body, err := s.slowQuery(origins[0], uri, sim.Replay("error_late"))
		must(t, err)
		want(t, "body", string(body), string(sim.Recorded("error_late")))
		want(t, "queries to the second server", origins[1].Count(uri), 0)
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "queries to the second server after the client's retry", origins[1].Count(uri), 1)
	})
}

func TestSlowErrorOfAnotherMirrorIsReplacedByTheNamedServersResponse(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins, release := s.withServlets(3), make(chan struct{})
		time.AfterFunc(2*time.Second, func() { close(release) })
		origins[0].SetFault(sim.SlowQuery(100*time.Millisecond, release, sim.Replay("error_late")))
		origins[1].SetLatency(2500 * time.Millisecond)
		origins[1].SetFault(sim.Replay("error_early"))
		for _, uri := range []string{sim.Query("streamed"), sim.Query("buffered")} {
			response := s.getFrom(origins[2].Addr, uri, frontierID)
			response.Body = bytes.ReplaceAll(withoutKeepAlives(response.Body), []byte("<keepalive />"), nil)
			wantVersion(t, uri, 1, response)
			want(t, "queries to the other mirrors", origins[0].Count(uri)+origins[1].Count(uri), 1)
		}
	})
}

func TestAnAnswerThatDoesNotMatchItsMD5IsNeverStored(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].SetFault(sim.Replay("bad_md5"))
		wantVersion(t, sim.Query("quick"), 1, s.query(sim.Query("quick")))

		// The second server is now the one that is asked.
		uri := sim.Query("slow")
		if body, err := s.slowQuery(origins[1], uri, sim.Replay("bad_md5")); err == nil && bytes.Contains(body, []byte("</frontier>")) {
			t.Errorf("it came whole: %s", body)
		}
		origins[0].SetFault(nil)
		origins[1].SetFault(nil)
		wantVersion(t, uri, 1, s.query(uri))
	})
}

func TestAnErrorFromEveryServerReachesTheClientWholeAndIsSoonGone(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		errors := []string{"error_early", "error_late", "global_error"}
		for _, name := range errors {
			origin.SetFault(sim.Replay(name))
			answer := s.query(sim.Query(name))
			wantStatus(t, answer, http.StatusOK)
			want(t, name, string(answer.Body), string(sim.Recorded(name)))
		}
		origin.SetFault(nil)
		time.Sleep(3100 * time.Millisecond)
		for _, name := range errors {
			wantVersion(t, sim.Query(name), 1, s.query(sim.Query(name)))
		}
	})
}

func TestFailingQueryBacksOffAndRefreshBypassesTheBackoff(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		for _, origin := range origins {
			origin.SetFault(sim.Replay("error_early"))
		}
		uri := sim.Query("failing")
		// The retries are due after 1.5 s and 4.5 s, and then not before 13 s.
		for start := time.Now(); time.Since(start) < 6*time.Second; time.Sleep(100 * time.Millisecond) {
			want(t, "body", string(s.query(uri).Body), string(sim.Recorded("error_early")))
		}
		wantAtMost(t, "queries", origins[0].Count(uri)+origins[1].Count(uri), 4)
		origins[1].SetFault(nil)
		time.Sleep(time.Second)
		wantVersion(t, uri, 1, s.query(uri, "no-cache"))
	})
}

// emptyResult has the header's long lifetime and the good answer's Last-Modified, and a short max_age.
func emptyResult(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.Header().Set("Cache-Control", "max-age=3000")
	w.Header().Set("Last-Modified", "Tue, 14 Nov 2023 23:13:20 GMT")
	_, _ = w.Write(bytes.Replace(sim.Recorded("empty"), []byte(`max_age="300"`), []byte(`max_age="4"`), 1))
}

func TestAPayloadsMaxAgeCapsItsLifetime(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		quick, slow := sim.Query("quick"), sim.Query("slow")
		origin.SetFault(emptyResult)
		want(t, "Cache-Control", s.query(quick).Header.Get("Cache-Control"), "max-age=4")
		want(t, "the quick one hits", s.query(quick).Hit(), true)
		_, err := s.slowQuery(origin, slow, emptyResult)
		must(t, err)
		want(t, "the slow one hits", s.query(slow).Hit(), true)
		// Squid counts whole seconds, and uses the one more that max-stale=1 allows.
		time.Sleep(6100 * time.Millisecond)
		// A 304 would bring back the empty result, for the long lifetime.
		wantVersion(t, quick, 1, s.query(quick))
		wantVersion(t, slow, 1, s.query(slow))
	})
}

func TestATruncatedAnswerIsNeverStored(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		// A proxy on the way may end a cut body as if it were whole.
		wellFramed := func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			w.Header().Set("Cache-Control", "max-age=3000")
			_, _ = w.Write(sim.Recorded("truncated"))
		}
		for name, fault := range map[string]sim.Fault{"cut": sim.Replay("truncated"), "framed": wellFramed} {
			quick, slow := sim.Query("quick-"+name), sim.Query("slow-"+name)
			origin.SetFault(fault)
			wantFailure(t, s.query(quick))
			if _, err := s.slowQuery(origin, slow, fault); err == nil {
				t.Errorf("%s: it seemed whole", name)
			}
			time.Sleep(1100 * time.Millisecond)
			wantVersion(t, quick, 1, s.query(quick))
			wantVersion(t, slow, 1, s.query(slow))
		}
	})
}

func TestARequestWithoutAnIDCannotPoisonTheCache(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		for name, headers := range map[string][]string{
			"missing": nil, "empty": {"X-Frontier-Id:"}, "hop-by-hop": {frontierID, "Connection: X-Frontier-Id"},
		} {
			uri := sim.Query(name)
			answer := s.dial().send(http.MethodGet, uri, "HTTP/1.1", headers...)
			want(t, name, string(answer.Body), string(sim.Recorded("global_error")))
			wantVersion(t, uri, 1, s.query(uri))
			s.dial().send(http.MethodGet, uri, "HTTP/1.1", append(headers, "Pragma: no-cache")...)
			wantVersion(t, uri, 1, s.query(uri))
		}
		want(t, "the origin is healthy", s.origins()[0].Healthy, true)
		want(t, "requests for a stored answer, after one with no id", origin.Count(sim.Query("missing")), 3)
	})
}

func TestTwentyClientsOnABusyServerMakeOneOrTwoRequests(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		origin.SetLatency(500 * time.Millisecond)
		for name, status := range map[string]int{"busy_503": 503, "error_early": 200, "error_late": 200} {
			origin.SetFault(sim.Replay(name))
			for _, answer := range s.crowd(sim.Query(name), frontierID) {
				wantStatus(t, answer, status)
				if status == http.StatusOK {
					want(t, name, string(answer.Body), string(sim.Recorded(name)))
				}
			}
			wantAtMost(t, name, origin.Count(sim.Query(name)), 2)
		}

		origin.SetFault(nil)
		uri := sim.Query("refreshed")
		s.query(uri)
		for version, directive := range []string{"max-age=0", "no-cache"} {
			origin.SetVersion(version + 2)
			before := origin.Count(uri)
			for _, answer := range s.crowd(uri, frontierID, "Cache-Control: max-stale=1,"+directive) {
				wantVersion(t, uri, version+2, answer)
			}
			wantAtMost(t, directive, origin.Count(uri)-before, 2)
		}
	})
}
