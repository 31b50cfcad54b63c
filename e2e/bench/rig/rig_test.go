package rig

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestSpreadGivesTheMedianAndTheRange(t *testing.T) {
	for want, values := range map[string][]float64{
		"1.25":                    {1.25},
		"25.0 (10.0 to 100)":      {30, 100, 10, 20},
		"20,000 (1.00 to 31,000)": {31000, 1, 20000},
	} {
		if got := Spread(values); got != want {
			t.Errorf("Spread(%v) = %q, want %q", values, got, want)
		}
	}
}

func TestScoresSurviveInTheMarkdown(t *testing.T) {
	table := NewTable("a")
	table.Score("Hits, 7 KB", "the best peer", 1.25, 2)
	if got, want := Scores(table.Finish("once")), []Score{{"Hits, 7 KB", "the best peer", 1.25, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// throughAProxy runs a test with two origins and a proxy that stores nothing.
func throughAProxy(t *testing.T, test func(*Lab, *Cache)) {
	t.Helper()
	proxy := sim.Start(t, &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{}})
	_, _ = Measure(t.Context(), Settings{}, func(_ context.Context, l *Lab) (string, error) {
		l.AddOrigin()
		test(l, &Cache{Listen: proxy.Addr, lab: l})
		return "", nil
	})
}

func TestAMissIsNotTakenForAHit(t *testing.T) {
	throughAProxy(t, func(l *Lab, c *Cache) {
		for _, o := range []Object{l.Publish(70 * KB), Query("a", 7*KB)} {
			read := func() error { return Fill(t.Context(), []Object{o}, c) }
			if err := read(); err != nil {
				t.Fatal(err)
			}
			if l.OnlyHits(read) == nil {
				t.Errorf("%s reached the origin and passed as a hit", o.Path)
			}
		}
	})
}

func TestAJobStaysWithTheNextServerAndEndsWhenNoneAnswers(t *testing.T) {
	throughAProxy(t, func(l *Lab, c *Cache) {
		trace := l.PublishAll([]int{KB, KB, KB})
		l.Origin.SetFault(sim.Status(http.StatusServiceUnavailable))
		if wait, err := c.RunJobs(t.Context(), trace); err != nil || wait.Failed != 0 || wait.Fetched != 4 {
			t.Errorf("with one origin down: %+v, %v", wait, err)
		}
		l.Origins[1].SetFault(sim.Status(http.StatusNotFound))
		if wait, err := c.RunJobs(t.Context(), trace); err != nil || wait.Failed != 1 || wait.Fetched != 2 {
			t.Errorf("with both down: %+v, %v", wait, err)
		}
		l.Origin.SetFault(sim.Corrupt())
		if _, err := c.RunJobs(t.Context(), trace); !errors.Is(err, ErrWrongBody) {
			t.Errorf("with a corrupt one: %v", err)
		}
	})
}

func TestABodyOfTheWrongLengthIsNoticed(t *testing.T) {
	for _, body := range []io.Reader{strings.NewReader("ab"), strings.NewReader("abcd")} {
		if err := new(Client).compare(body, File("/a", []byte("abc"))); !errors.Is(err, ErrWrongBody) {
			t.Errorf("got %v, want %v", err, ErrWrongBody)
		}
	}
}
