package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Metric sums the series whose name and labels start with prefix.
func Metric(t *testing.T, cache *Cache, prefix string) (sum float64) {
	t.Helper()
	series := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(prefix)+`.* (\S+)$`).FindAllSubmatch(cache.Admin("/metrics").Body, -1)
	if len(series) == 0 {
		t.Fatalf("there is no metric %s", prefix)
	}
	for _, match := range series {
		value, _ := strconv.ParseFloat(string(match[1]), 64)
		sum += value
	}
	return sum
}

// WantMetric waits until a Metric has reached a value, and fails the test if it is any higher.
func WantMetric(t *testing.T, cache *Cache, prefix string, wanted float64) {
	t.Helper()
	Eventually(t, fmt.Sprint(prefix, " is ", wanted), func() bool {
		return t.Failed() || strings.Contains(string(cache.Admin("/metrics").Body), "\n"+prefix) && Metric(t, cache, prefix) >= wanted
	})
	if got := Metric(t, cache, prefix); got != wanted {
		t.Errorf("%s: %v, want %v", prefix, got, wanted)
	}
}

// Family lists a process and its descendants, parents first.
func Family(pid int) []int {
	all := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			all = append(all, Family(id)...)
		}
	}
	return all
}

// ProcessNamed finds the cache's first process of a name.
func ProcessNamed(t *testing.T, cache *Cache, name string) int {
	t.Helper()
	for _, pid := range Family(cache.PID()) {
		if comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); strings.TrimSpace(string(comm)) == name {
			return pid
		}
	}
	t.Fatalf("the cache has no process named %s", name)
	return 0
}
