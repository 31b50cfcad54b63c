// Package differential verifies that a job that succeeds through a plain Squid succeeds through the
// cache, on each engine, and reads data that is at least as good.
//
// A seed determines the sites, which are cache configurations, and their scenarios. Each site runs in
// its own network namespace, and its scenarios run concurrently. Timeouts are the real clients'.
//
//	go test ./e2e/differential -seed 7 -scenarios 2000 -timeout 1h
//	go test ./e2e/differential -seed 7 -only 123 -v
package differential

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

var (
	seed          = flag.Uint64("seed", 1, "seed of the scenario generator")
	scenarioCount = flag.Int("scenarios", 240, "number of scenarios")
	onlyIndex     = flag.Int("only", -1, "index of the only scenario to run, with its client logs; -1 runs all")
)

const (
	// flagsVariable carries the flags into harness.Isolated, which passes on the environment only.
	flagsVariable = "DIFFERENTIAL_FLAGS"
	// startInterval spreads the CPU load of a site's first requests.
	startInterval = 150 * time.Millisecond
	// changeDelay separates a change from the next job. It exceeds manifestTTLSeconds and the TTL of
	// the cache's negative entries.
	changeDelay = 5 * time.Second
	// cacheJobTimeout is much longer than referenceJobTimeouts, so that CPU load cannot fail a comparison.
	cacheJobTimeout = 150 * time.Second
	// minCacheJobDuration is how long the cache's job may run if the reference has already failed.
	minCacheJobDuration = 12 * time.Second
	// closedProxyAddress refuses connections.
	closedProxyAddress = "127.0.0.1:1"
)

// referenceJobTimeouts bounds the test's duration, by job index. A reference that exceeds it has failed.
var referenceJobTimeouts = [2]time.Duration{35 * time.Second, 25 * time.Second}

func TestMain(m *testing.M) {
	// The sites mostly wait, so more can run than there are cores. The command line takes precedence.
	err := flag.Set("test.parallel", fmt.Sprint(len(layouts)))
	if err == nil {
		err = flag.CommandLine.Parse(append(strings.Fields(os.Getenv(flagsVariable)), os.Args[1:]...))
	}
	if err == nil {
		err = os.Setenv(flagsVariable, fmt.Sprintf("-seed=%d -scenarios=%d -only=%d", *seed, *scenarioCount, *onlyIndex))
	}
	if err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestJobsThatSucceedThroughSquidSucceedThroughTheCache(t *testing.T) {
	for _, site := range generateSites(*seed, max(*scenarioCount, *onlyIndex+1)) {
		if *onlyIndex >= 0 {
			site.scenarios = slices.DeleteFunc(site.scenarios, func(s *scenario) bool { return s.index != *onlyIndex })
		}
		if len(site.scenarios) == 0 {
			continue
		}
		t.Run(fmt.Sprintf("%d-%s", site.index, site.layout.name), func(t *testing.T) {
			t.Parallel()
			if harness.Isolated(t) {
				runSite(t, site)
			}
		})
	}
}

// fixture holds the running proxies of a site.
type fixture struct {
	*network
	referenceAddress, backupAddress string
	caches                          []*harness.Cache

	jobCount, referenceSuccessCount atomic.Int64
}

func runSite(t *testing.T, site *site) {
	f := &fixture{network: startNetwork(t, site)}
	f.referenceAddress = harness.StartPlainSquid(t, harness.PlainSquidConfig{SourceAddress: referenceSourceAddress, AllowedHosts: site.listAllowedHosts()})
	f.backupAddress = harness.StartPlainSquid(t, harness.PlainSquidConfig{SourceAddress: backupSourceAddress, DisableCache: true})
	for _, engine := range harness.Engines {
		f.caches = append(f.caches, harness.Start(t, engine.Spec(site.buildSpec())))
	}
	var scenarios sync.WaitGroup
	for position, scenario := range site.scenarios {
		scenarios.Go(func() {
			time.Sleep(time.Duration(position) * startInterval)
			f.compareJobs(scenario, 0)
			if scenario.change != "" {
				f.applyChange(scenario)
				time.Sleep(changeDelay)
				f.compareJobs(scenario, 1)
			}
		})
	}
	scenarios.Wait()
	f.reportViolations()

	jobCount, successCount := f.jobCount.Load(), f.referenceSuccessCount.Load()
	t.Logf("%d of %d jobs succeeded through Squid", successCount, jobCount)
	// A reference that fails everything would make every comparison pass.
	if jobCount >= 8 && successCount*8 < jobCount {
		t.Error("expected at least one in eight of the jobs to succeed through Squid")
	}
}

// compareJobs runs one job through the reference and through each engine, concurrently.
func (f *fixture) compareJobs(scenario *scenario, jobIndex int) {
	cacheCtx, cancelCacheJobs := context.WithTimeout(f.t.Context(), cacheJobTimeout)
	defer cancelCacheJobs()
	jobs, results := make([]*job, len(f.caches)), make([]result, len(f.caches))
	var cacheJobs sync.WaitGroup
	for index, cache := range f.caches {
		jobs[index] = newJob(scenario, jobIndex, cache.Addr, f.backupAddress, scenario.form)
		cacheJobs.Go(func() { results[index] = jobs[index].run(cacheCtx) })
	}

	referenceCtx, cancelReference := context.WithTimeout(f.t.Context(), referenceJobTimeouts[jobIndex])
	defer cancelReference()
	referenceJob := newJob(scenario, jobIndex, f.selectReferenceAddress(scenario, jobIndex), f.backupAddress, formProxy)
	reference := referenceJob.run(referenceCtx)
	f.jobCount.Add(1)
	if reference.err == nil {
		f.referenceSuccessCount.Add(1)
	} else {
		timer := time.AfterFunc(minCacheJobDuration-time.Since(referenceJob.startTime), cancelCacheJobs)
		defer timer.Stop()
	}
	cacheJobs.Wait()

	for index, engine := range harness.Engines {
		report := fmt.Sprintf("%s\n  through plain Squid (error: %v):%s\n  through the cache (error: %v):%s",
			scenario, reference.err, &referenceJob.log, results[index].err, &jobs[index].log)
		if err := f.compareResults(scenario, reference, results[index]); err != nil {
			f.t.Errorf("MISMATCH: -seed %d -only %d, job %d, engine %s: %v\n%s", *seed, scenario.index, jobIndex+1, engine, err, report)
		} else if *onlyIndex >= 0 || jobs[index].duration > referenceJobTimeouts[0] {
			f.t.Logf("job %d took %.0f s on engine %s:\n%s", jobIndex+1, jobs[index].duration.Seconds(), engine, report)
		}
	}
}

// selectReferenceAddress returns the reference job's first proxy. If its uplink rejects connections,
// Squid responds with 503, and a CVMFS client never tries its backup proxy. The cache must do better,
// so the reference is then a proxy that is down.
func (f *fixture) selectReferenceAddress(scenario *scenario, jobIndex int) string {
	if scenario.uplinkFault == uplinkRejected && (scenario.change != changeUplink || jobIndex > 0) {
		return closedProxyAddress
	}
	return f.referenceAddress
}
