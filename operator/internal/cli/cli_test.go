package cli

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func TestNoTextReachesTheTerminalRaw(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	raw := func(r rune) bool { return !unicode.IsPrint(r) }
	for range 500 {
		runes := make([]rune, 20)
		for i := range runes {
			runes[i] = random.Int32N([]int32{0xa0, 0x2100, 0x110000}[i%3])
		}
		text := string(runes)
		if got := printable(text + "\x9b"); strings.ContainsFunc(got, raw) || strings.ToValidUTF8(got, "") != got {
			t.Fatalf("printable(%q) = %q", text, got)
		}
		var encoded strings.Builder
		var decoded string
		if err := writeJSON(&encoded, text, ""); err != nil {
			t.Fatal(err)
		}
		err := json.Unmarshal([]byte(encoded.String()), &decoded)
		if err != nil || decoded != text || strings.ContainsFunc(strings.TrimSuffix(encoded.String(), "\n"), raw) {
			t.Fatalf("%q as JSON is %q: %v", text, encoded.String(), err)
		}
	}
}

func TestFiguresKeepAboutThreeDigits(t *testing.T) {
	for _, c := range [][2]string{
		{count(uint64(7)), "7"}, {count(0.5), "0.5"}, {count(uint64(999)), "999"}, {count(uint64(999_950)), "1.0M"}, {count(uint64(12_340)), "12.3k"},
		{size(uint64(512 << 20)), "512Mi"}, {size(uint64(3 << 29)), "1.5Gi"}, {size(uint64(0)), "0B"},
		{latency(1500 * time.Millisecond), "1.5s"}, {latency(0), "-"}, {share(0.0, 0.0), "-"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestAHostAloneStandsForItsUsualPort(t *testing.T) {
	for text, want := range map[string]string{
		"cache.example.org": "http://cache.example.org:9131", "[::1]/": "http://[::1]:9131", "a:1": "http://a:1", "HTTPS://a": "https://a",
	} {
		flag := serverFlag{defaultPort: plan.AdminPort}
		if err := flag.Set(text); err != nil || flag.String() != want {
			t.Errorf("%s: got %s, %v, want %s", text, &flag, err, want)
		}
	}
}

func TestCommandsUseThePodsStateDirectory(t *testing.T) {
	args := workload.PodTemplate(&v1alpha1.CacheProxy{}, "").Spec.Containers[0].Args
	if !strings.Contains(strings.Join(args, " "), " --state-dir "+podStateDir+" ") {
		t.Errorf("a pod runs %q", args)
	}
}

// reading is of a replica that started and was read at these seconds, and whose every other request hit.
func reading(name string, started, now int64, requests uint64, healthy bool) replica[snapshot.Snapshot] {
	return replica[snapshot.Snapshot]{Name: name, Result: &snapshot.Snapshot{
		Started: time.Unix(started, 0), Time: time.Unix(now, 0), Ready: true,
		Traffic: map[plan.Service]snapshot.Traffic{plan.CVMFS: {Requests: requests, Hits: requests / 2}},
		Origins: []snapshot.Origin{{Service: plan.CVMFS, Address: "s1:80", Healthy: healthy, Requests: requests / 2}},
	}}
}

func TestTopSumsReplicasByTheirOwnClocksAndLeavesOutOneThatRestarted(t *testing.T) {
	first := new(frame).next(report[snapshot.Snapshot]{Replicas: []replica[snapshot.Snapshot]{
		reading("a", 0, 100, 1000, true), reading("b", 0, 500, 1000, true), reading("c", 0, 100, 10, true),
	}})
	later := report[snapshot.Snapshot]{Replicas: []replica[snapshot.Snapshot]{
		reading("a", 0, 102, 1200, true), reading("b", 0, 504, 1200, false), reading("c", 101, 102, 900, true), {Name: "d", Error: "is not running"},
	}}
	second := first.next(later)
	for name, f := range map[string]*frame{"new readings": second, "the same readings again": second.next(later)} {
		var p page
		f.describe(&p)
		for _, want := range []string{`cvmfs +150 +50\.0%`, `a +ready .* 100 +50\.0%`, `c +ready +0( +-){6}\n`, `s1:80 +cvmfs +down for 1 of 3 +- +75 `, `d: is not running`} {
			if !regexp.MustCompile(want).MatchString(p.text.String()) {
				t.Errorf("%s: nothing matches %q in:\n%s", name, want, &p.text)
			}
		}
	}
}
