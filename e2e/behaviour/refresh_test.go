package behaviour

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func age(t *testing.T, answer harness.Answer) int {
	t.Helper()
	seconds, err := strconv.Atoi(answer.Header.Get("Age"))
	must(t, err)
	return seconds
}

func lastRequest(origin servlet, uri string) http.Header {
	requests := origin.RequestsFor(uri)
	return requests[len(requests)-1].Header
}

func TestAQueryIsCachedWhicheverServerIsNamed(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		for _, uri := range []string{
			sim.Query("a"), sim.Query("A"), sim.Query("a") + "&ttl=short", sim.SizedQuery("large", 6*mib),
			"/FrontierProd/Frontier?type=frontier_request:1:DEFAULT&encoding=BLOBzip5&p1=a",
			"/atlr/Frontier/type=frontier_file:1:DEFAULT&encoding=BLOB&p1=conditions/run%201.db",
		} {
			wantVersion(t, uri, 1, s.query(uri))
			again := s.getFrom("another.invalid", uri, frontierID)
			wantVersion(t, uri, 1, again)
			want(t, "hit", again.Hit(), true)
			want(t, "Cache-Control", again.Header.Get("Cache-Control"), "max-age=3000, stale-if-error=1")
			want(t, "requests", origin.Count(uri), 1)
			want(t, "the id", lastRequest(origin, uri).Get("X-Frontier-Id"), sim.FrontierID)
		}
	})
}

func TestASoftRefreshRevalidatesACopyThatIsOlderThanItAllows(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		uri := sim.Query("a")
		origin.SetFault(sim.WithHeader("Age", "400"))
		s.query(uri)
		origin.SetFault(nil)
		want(t, "hit at max-age=1000", s.query(uri, "max-age=1000").Hit(), true)
		want(t, "requests", origin.Count(uri), 1)

		refreshed := s.query(uri, "max-age=300")
		wantVersion(t, uri, 1, refreshed)
		wantAtMost(t, "Age", age(t, refreshed), 100)
		want(t, "304s", origin.NotModified(), 1)
		want(t, "Cache-Control at the origin", lastRequest(origin, uri).Get("Cache-Control"), "max-stale=1,max-age=300")

		origin.SetVersion(2)
		wantVersion(t, uri, 1, s.query(uri, "max-age=300"))
		wantVersion(t, uri, 2, s.query(uri, "max-age=0"))
		wantVersion(t, uri, 2, s.query(uri))
		origin.SetVersion(3)
		wantVersion(t, uri, 3, s.query(uri, "max-age=0"))
		want(t, "requests", origin.Count(uri), 4)
	})
}

func TestAHardRefreshFetchesUnconditionallyAndReplaces(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		for name, value := range map[string]string{"Cache-Control": "max-stale=1,no-cache", "Pragma": "no-cache"} {
			uri := sim.Query(name)
			// Another query's answer, with this one's Last-Modified, so a revalidation would keep it.
			origin.SetFault(sim.Replay("good"))
			want(t, "the wrong answer", string(s.query(uri).Body), string(sim.Recorded("good")))
			origin.SetFault(nil)
			wantVersion(t, uri, 1, s.get(uri, frontierID, name+": "+value))
			want(t, name+" at the origin", lastRequest(origin, uri).Get(name), value)
			want(t, "If-Modified-Since", lastRequest(origin, uri).Get("If-Modified-Since"), "")
			wantVersion(t, uri, 1, s.query(uri))
			want(t, "requests", origin.Count(uri), 2)
		}
	})
}

func TestRefreshesThatCrossEachOtherAllGetTheNewAnswer(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		uri := sim.Query("a")
		s.query(uri)
		for version := 2; version < 42; version++ {
			origin.SetVersion(version)
			directive := []string{"max-age=0", "no-cache"}[version%2]
			for _, answer := range s.crowd(uri, frontierID, "Cache-Control: max-stale=1,"+directive) {
				wantVersion(t, uri, version, answer)
			}
		}
	})
}

func TestAgeIsTrueAndIncludesAParents(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		uri, old := sim.Query("a"), sim.Query("old")
		origin.SetFault(sim.WithHeader("Age", "500"))
		start := time.Now()
		s.query(uri)
		origin.SetFault(sim.WithHeader("Age", "2999"))
		s.query(old)
		time.Sleep(2 * time.Second)
		if got := age(t, s.query(uri)); got < 502 || got > 501+int(time.Since(start).Seconds()) {
			t.Errorf("Age: %d, %v after an answer that was 500 s old", got, time.Since(start))
		}
		origin.SetVersion(2)
		wantVersion(t, old, 2, s.query(old))
	})
}

func TestAnExpiredAnswerIsRevalidatedAndNeverServedStale(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		origin.SetMaxAge(1)
		unchanged, changed, orphan := sim.Query("unchanged"), sim.Query("changed"), sim.Query("orphan")
		for _, uri := range []string{unchanged, changed, orphan} {
			s.query(uri)
		}
		time.Sleep(1200 * time.Millisecond)
		if s.engine == harness.Squid {
			// It counts whole seconds, and takes the second that max-stale=1 allows.
			time.Sleep(time.Second)
		}
		origin.SetMaxAge(3000)
		wantVersion(t, unchanged, 1, s.query(unchanged))
		want(t, "304s", origin.NotModified(), 1)
		want(t, "hit after the 304", s.query(unchanged).Hit(), true)

		origin.SetFault(sim.Status(500))
		wantFailure(t, s.query(orphan))
		origin.SetFault(nil)
		harness.Eventually(t, "the origin is asked again", func() bool { return s.query(orphan).Status == http.StatusOK })
		want(t, "304s: the copy outlived the outage", origin.NotModified(), 2)

		origin.SetVersion(2)
		wantVersion(t, changed, 2, s.query(changed))
	})
}

func TestARefreshThatFailsLeavesTheCopyToOtherClients(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withServlets(1)[0]
		busy, broken := sim.Query("busy"), sim.Query("broken")
		s.query(busy)
		s.query(broken)
		origin.SetFault(sim.Replay("busy_503"))
		wantStatus(t, s.query(busy, "max-age=0"), http.StatusServiceUnavailable)
		wantVersion(t, busy, 1, s.query(busy))
		origin.SetFault(sim.Replay("error_early"))
		want(t, "body", string(s.query(broken, "max-age=0").Body), string(sim.Recorded("error_early")))
		wantVersion(t, broken, 1, s.query(broken))
	})
}
