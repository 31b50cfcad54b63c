package production

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestAKilledProcessComesBackOnTheLatestEdit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{harness.VarnishProgram("d"), harness.Varnish.Server(), harness.VarnishProgram("log")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, spec := site(t, "64Mi")
			cache := harness.Start(t, spec)
			cache.Apply(spec + goodSnippet)
			killed := harness.ProcessNamed(t, cache, name)
			if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "it is gone", func() bool { return syscall.Kill(killed, 0) != nil })
			harness.Eventually(t, "requests are served and counted again", func() bool {
				answer, err := cache.Fetch(sim.ManifestPath)
				return err == nil && answer.Header.Get("X-Site") == "good" && cache.Ready() && harness.Metric(t, cache, "cacheproxy_requests_total") > 0
			})
			cache.Apply(spec)
		})
	}
}

func TestNothingOutlivesAKilledSupervisor(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		_, spec := site(t, "64Mi")
		// With an access log, Squid has a helper.
		cache := harness.Start(t, engine.Spec(spec+"monitoring: {accessLog: {}}"))
		processes := harness.Family(cache.PID())
		cache.Signal(syscall.SIGKILL)
		cache.Wait()
		harness.Eventually(t, "all its processes have ended", func() bool {
			return !slices.ContainsFunc(processes, func(pid int) bool {
				// A process that nobody has waited for has no program any more.
				_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
				return err == nil
			})
		})
		harness.Eventually(t, "the port is closed", func() bool {
			_, err := cache.Fetch(sim.ManifestPath)
			return errors.Is(err, syscall.ECONNREFUSED)
		})
		cache.Start()
		if status := cache.Get(sim.ManifestPath).Status; status != http.StatusOK {
			t.Error(status)
		}
	})
}

func TestReadinessFollowsTheEngineAndNotOriginsOrPeers(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		cache := harness.New(t, engine.Spec("cvmfs: {origins: [{url: 'http://"+harness.LoopbackHost()+":8000'}]}"))
		// Any file that is long enough will do as the secret.
		cache.Args = []string{"--peers", harness.LoopbackHost() + ":9132", "--peer-secret-file", cache.File}
		cache.Start()
		if status := cache.Get(sim.ManifestPath).Status; status != http.StatusForbidden || !cache.Ready() {
			t.Errorf("with no origin: %d, ready %t", status, cache.Ready())
		}
		child := harness.ProcessNamed(t, cache, engine.Server())
		_ = syscall.Kill(child, syscall.SIGSTOP)
		harness.Eventually(t, "a frozen engine is unready", func() bool { return !cache.Ready() })
		if status := cache.Admin("/livez").Status; status != http.StatusOK {
			t.Errorf("/livez: %d", status)
		}
		_ = syscall.Kill(child, syscall.SIGCONT)
		harness.Eventually(t, "it is ready again", cache.Ready)
	})
}

func TestSIGTERMKeepsServingFinishesTransfersAndExits(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		origin, spec := site(t, "256Mi")
		cache := harness.Start(t, engine.Spec(spec), "--drain-delay", "100ms")
		cache.Get(sim.ManifestPath)
		idle := harness.Dial(t, "127.0.0.1", cache.Addr)
		_ = idle.Send(sim.ManifestPath)
		// Far more than the sockets' buffers hold, and not read until later.
		large := harness.AddObjects(origin, 1, 32*mib)[0]
		slow := harness.Dial(t, "127.0.0.1", cache.Addr)
		_ = slow.Send(large.Path)
		if _, err := slow.Answers.Peek(1); err != nil {
			t.Fatal(err)
		}

		cache.Signal(syscall.SIGTERM)
		harness.Eventually(t, "it is unready", func() bool { return !cache.Ready() })
		harness.Eventually(t, "clients are served, and told to reconnect", func() bool {
			conn := harness.Dial(t, "127.0.0.1", cache.Addr)
			defer conn.Close()
			_ = conn.Send(sim.ManifestPath)
			response, err := http.ReadResponse(conn.Answers, nil)
			if err != nil || response.StatusCode != http.StatusOK {
				t.Fatalf("while draining: %v, %v", response, err)
			}
			defer response.Body.Close()
			return response.Close
		})
		if answer, err := slow.Receive(); err != nil || int64(len(answer.Body)) != large.Size {
			t.Errorf("the transfer ended after %d bytes: %v", len(answer.Body), err)
		}
		if code := cache.Wait(); code != 0 || strings.Contains(cache.Log(), "before all transfers have finished") {
			t.Errorf("exit code %d", code)
		}
	})
}
