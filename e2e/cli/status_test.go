package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

type status struct {
	Name     string
	Clients  struct{ Proxies []string }
	Problems []struct{ Message string }
	Replicas []struct {
		Result struct {
			Traffic map[string]struct{ Requests, Hits int }
		}
	}
}

func (s *site) status() (result status) {
	s.t.Helper()
	s.run("status", "-o", "json").decode(&result)
	return result
}

func TestStatusShowsTrafficOriginsAndSettingsThatWork(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t, engine)
		for range 4 {
			s.Get(sim.Objects()[0])
		}
		harness.Eventually(t, "the requests are counted", func() bool { return s.status().Replicas[0].Result.Traffic["cvmfs"].Requests == 4 })

		counts := []string{`^test: 1 of 1 replica ready`, `^cvmfs +4 +75\.0%`, `^frontier +0 +-`, `^` + s.firstServer.Addr + ` +cvmfs +up +[0-9.]+m?s +1 `}
		s.run("status").expect(0, counts...).expect(0, `CVMFS_HTTP_PROXY="`+s.URL+`"`, `\(proxyurl=`+s.URL+`\)`)
		run(t, []string{"CACHEPROXY_STATE_DIR=" + s.StateDir}, "status").expect(0, counts...)
		run(t, nil, "status", "--admin", s.AdminAddr).expect(0, counts...)
		run(t, nil, "status", "--admin", s.URL).expect(1, "the clients' port, not the admin port")
		run(t, nil, "status", "--admin", s.firstServer.URL).expect(1, "answered 404")

		if got := s.status(); got.Name != "test" || len(got.Problems) != 0 || strings.Join(got.Clients.Proxies, " ") != s.URL {
			t.Errorf("as JSON: %+v", got)
		}
	})
}

func TestStatusFailsOnARejectedEditAndWhenEveryOriginIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.Varnish)
	s.Try(s.spec + `varnish: {vcl: "sub vcl_recv { no_such_thing; \e[2J }"}`)
	s.run("status").expect(1, "rejected", "no_such_thing")
	s.run("doctor").expect(1, "rejected", "no_such_thing")
	s.Apply(s.spec)
	harness.Eventually(t, "the mended file is reported", func() bool { return s.run("status").code == 0 })

	down := func(server *sim.Server) func() bool {
		server.Stop()
		return func() bool {
			s.Get(sim.NewObject(1, 100, sim.SHA1).Path, "Cache-Control: no-cache")
			return strings.Contains(strings.Join(strings.Fields(s.run("status").stdout), " "), server.Addr+" cvmfs down")
		}
	}
	harness.Eventually(t, "the first origin is down", down(s.firstServer))
	s.run("status").expect(0, "connection refused")
	harness.Eventually(t, "the second origin is down", down(s.secondServer))
	s.run("status").expect(1, "no cvmfs origin is healthy")
}

func TestStatusFailsWhenOneServletHasLostItsOrigins(t *testing.T) {
	t.Parallel()
	atlas, cms := sim.Start(t, sim.NewFrontier()), sim.Start(t, sim.NewFrontier())
	s := &site{t: t, Cache: harness.Start(t, fmt.Sprintf("frontier: {origins: [{url: %q, servlets: [atlr]}, {url: %q, servlets: ['Frontier*']}]}", atlas.URL, cms.URL))}
	s.run("status").expect(0)
	atlas.Stop()
	harness.Eventually(t, "status fails", func() bool {
		s.Get(sim.Query("a"), frontierID)
		return s.run("status").code == 1
	})
	s.run("status").expect(1, "no frontier origin is healthy for atlr", "found 1 problem$")
}

func TestTopFollowsTrafficAndOutlivesAHangAndARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.Varnish)
	s.run("top", "--count", "1", "--interval", "1s").expect(0, `^REPLICA .*REQ/S`, `^`+s.firstServer.Addr+` +cvmfs +up`)

	top := exec.CommandContext(t.Context(), harness.Binary(t), "top", "--state-dir", s.StateDir, "--interval", "1s", "-o", "json")
	stdout, err := top.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := top.Start(); err != nil {
		t.Fatal(err)
	}
	frames := bufio.NewScanner(stdout)
	next := func() (hits float64, failure string) {
		var frame struct {
			Error    string
			Replicas []struct {
				Result struct {
					Rates struct {
						Services map[string]struct{ HitsPerSecond float64 }
					}
				}
			}
		}
		if !frames.Scan() || json.Unmarshal(frames.Bytes(), &frame) != nil {
			t.Fatalf("no frame: %q", frames.Text())
		}
		for _, replica := range frame.Replicas {
			hits += replica.Result.Rates.Services["cvmfs"].HitsPerSecond
		}
		return hits, frame.Error
	}
	busy := func() bool {
		s.Get(sim.Objects()[0])
		hits, _ := next()
		return hits > 0
	}
	harness.Eventually(t, "top shows hits", busy)
	harness.Eventually(t, "top shows none again", func() bool { hits, _ := next(); return hits == 0 })

	s.Signal(syscall.SIGSTOP)
	harness.Eventually(t, "top shows that the cache hangs", func() bool { _, failure := next(); return strings.Contains(failure, "no answer in 8s") })
	s.Signal(syscall.SIGCONT)

	s.Signal(os.Interrupt)
	s.Wait()
	harness.Eventually(t, "top shows the cache gone", func() bool { _, failure := next(); return strings.Contains(failure, "no cache is running") })
	s.Start()
	harness.Eventually(t, "top shows the new process's hits", busy)

	if err := top.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := top.Wait(); err != nil {
		t.Errorf("after an interrupt: %v", err)
	}
}
