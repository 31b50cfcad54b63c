package production

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	goodSnippet = `varnish: {vcl: 'sub vcl_deliver { set resp.http.X-Site = "good"; }'}` + "\n"
	badSnippet  = `varnish: {vcl: 'sub vcl_deliver { set resp.nonsense = 1; }'}` + "\n"
	stranger    = "127.0.0.9"
	noStranger  = `access: {clients: [127.0.0.0/8, "!` + stranger + `"]}` + "\n"
)

func strangerGets(t *testing.T, cache *harness.Cache, path string) int {
	t.Helper()
	client := harness.NewClient(stranger, nil)
	defer client.CloseIdleConnections()
	answer, err := harness.Fetch(t.Context(), client, cache.URL+path)
	if err != nil {
		t.Fatal(err)
	}
	return answer.Status
}

func TestEditsGoLiveWithNoFailedRequestAndNoLostObject(t *testing.T) {
	t.Parallel()
	first, spec := site(t, "64Mi")
	second, moved := site(t, "64Mi")
	cache := harness.Start(t, spec)
	kept := harness.AddObjects(first, 1, 1000)[0].Path
	cache.Get(kept)
	defer harness.KeepReading(t, cache)()

	cache.Apply(moved)
	if cache.Get(harness.AddObjects(second, 1, 1000)[0].Path).Status != http.StatusOK {
		t.Error("the new origin is not used")
	}
	cache.Apply(moved + noStranger)
	if strangerGets(t, cache, kept) != http.StatusForbidden {
		t.Error("the new ACL is not used")
	}
	cache.Apply(moved + goodSnippet + "monitoring: {accessLog: {}}")
	if answer := cache.Get(kept); !answer.Hit() || answer.Header.Get("X-Site") != "good" {
		t.Errorf("after the edits: %v", answer.Header)
	}
	harness.Eventually(t, "the access log is on", func() bool { return strings.Contains(cache.AccessLog(), kept) })
}

func TestParametersChangeLiveAndGoBackWhenRemoved(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	show := func() string {
		return cache.RunVarnish("adm", "param.show", "timeout_idle") + cache.RunVarnish("adm", "param.show", "lru_interval")
	}
	before := show()
	cache.Apply(spec + "varnish: {parameters: {timeout_idle: 17, lru_interval: '9'}}")
	if got := show(); !strings.Contains(got, "17.000") || !strings.Contains(got, "9.000") {
		t.Error(got)
	}
	cache.Apply(spec)
	if got := show(); got != before {
		t.Error(got)
	}
}

func TestABadEditChangesNothingThatRuns(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+goodSnippet)
	applied := cache.Config().Applied
	idle := cache.RunVarnish("adm", "param.show", "timeout_idle")
	for edit, reason := range map[string]string{
		badSnippet:     "Symbol not found: 'resp.nonsense'",
		"replicas: [1": "yaml",
		"varnish: {vcl: 'sub vcl_init { return (fail); }'}":               "spec.varnish.vcl",
		"varnish: {vcl: 'C{ int x; }C'}":                                  "Inline-C not allowed",
		"varnish: {parameters: {cc_command: id}}":                         "run any code",
		"varnish: {parameters: {timeout_idle: 17, no_such_thing: 1}}":     "spec.varnish.parameters.no_such_thing",
		`varnish: {parameters: {timeout_idle: "x\"\nstop\n"}}`:            "spec.varnish.parameters.timeout_idle",
		"monitoring: {snmp: {communitySecretRef: {name: gone, key: it}}}": "communitySecretRef",
	} {
		if refusal := cache.Try(spec + noStranger + edit); !strings.Contains(refusal, reason) {
			t.Errorf("%s: refused with %q", edit, refusal)
		}
		if cache.Config().Applied != applied || cache.Get(sim.ManifestPath).Header.Get("X-Site") != "good" ||
			strangerGets(t, cache, sim.ManifestPath) != http.StatusOK || cache.RunVarnish("adm", "param.show", "timeout_idle") != idle {
			t.Errorf("%s: something changed", edit)
		}
	}
	cache.Apply(spec + goodSnippet)
}

func TestAStartOnABadSnippetUsesTheLastGoodOneAndTheNewACL(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.New(t, spec+noStranger+badSnippet)
	fallbacks := filepath.Join(t.TempDir(), "fallback.yaml")
	blocks := strings.ReplaceAll("varnish: {vcl: also bad}\nvarnish: {parameters: {cc_command: id}}\n"+goodSnippet, "varnish:", "-")
	if err := os.WriteFile(fallbacks, []byte(blocks), 0o600); err != nil {
		t.Fatal(err)
	}
	cache.Args = []string{"--fallback-file", fallbacks}
	cache.Start()
	if config := cache.Config(); config.Applied != "" || !strings.Contains(config.Rejected.Message, "resp.nonsense") {
		t.Errorf("%+v", config)
	}
	if cache.Get(sim.ManifestPath).Header.Get("X-Site") != "good" || strangerGets(t, cache, sim.ManifestPath) != http.StatusForbidden {
		t.Error("it runs the wrong snippet or the wrong ACL")
	}
	cache.Apply(spec)
}

func TestASnippetRunsAfterTheACL(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+noStranger+`varnish: {vcl: 'sub vcl_recv { return (synth(418)); }'}`)
	if friend, other := cache.Get(sim.ManifestPath).Status, strangerGets(t, cache, sim.ManifestPath); friend != http.StatusTeapot || other != http.StatusForbidden {
		t.Errorf("a client got %d, and a stranger %d", friend, other)
	}
}

func TestAServiceTurnedOnLiveWorksAndAsksForARestart(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	cache.Apply(spec + fmt.Sprintf("frontier: {origins: [{url: %q}]}", sim.Start(t, sim.NewFrontier()).URL))
	cache.Get(sim.Query("a"), "X-Frontier-Id: "+sim.FrontierID)
	if !cache.Get(sim.Query("a"), "X-Frontier-Id: "+sim.FrontierID).Hit() || !cache.Config().RestartNeeded {
		t.Errorf("%+v", cache.Config())
	}
}

func TestManyReloadsUnderLoadLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	reload := func(from, to int) {
		for i := from; i < to; i++ {
			cache.Apply(spec + fmt.Sprintf("access: {clients: [127.0.0.0/8, 10.0.%d.0/24]}", i))
		}
	}
	loaded := func() int { return strings.Count(cache.RunVarnish("adm", "vcl.list"), "load") }
	files := func() int {
		return len(strings.Fields(harness.Run(t, "find", cache.StateDir, "-type", "f", "-not", "-path", "*/_.vsm_*")))
	}
	stop := harness.KeepReading(t, cache)
	// By then the Go heap has reached the size at which it is collected.
	reload(0, 25)
	baseMemory, baseResident, baseFiles := harness.Allocated(cache), harness.Resident(cache), files()
	reload(25, 200)
	stop()
	// An idle thread holds on to the VCL that it last ran for a minute.
	harness.Eventually(t, "one VCL is loaded", func() bool { return loaded() == 1 })
	t.Logf("resident: %d -> %d MiB", baseResident, harness.Resident(cache))
	harness.WantMemoryBelow(t, "the growth", harness.Allocated(cache)-baseMemory, 10)
	if files() > baseFiles {
		t.Errorf("%d files have become %d", baseFiles, files())
	}
}
