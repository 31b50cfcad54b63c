// Package elasticsearch posts the counters to a Logstash HTTP input, in the form that v4A does.
package elasticsearch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const postTimeout = 5 * time.Second

// Reporter posts snapshots. It keeps no queue: the counters are totals, so the next post makes up for a lost one.
type Reporter struct {
	Snapshot func(context.Context) snapshot.Snapshot
	// Replicated makes documents name their replica, since several may post as one instance.
	Replicated bool

	posts, failures atomic.Uint64
}

// Counts are the documents that the collector took, and those that it did not.
func (r *Reporter) Counts() (posts, failures uint64) {
	return r.posts.Load(), r.failures.Load()
}

// Run posts a document for each service at every interval, until ctx ends.
func (r *Reporter) Run(ctx context.Context, collector plan.Elasticsearch, client *http.Client) {
	defer client.CloseIdleConnections()
	ticker := time.NewTicker(collector.Interval)
	defer ticker.Stop()

	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s := r.Snapshot(ctx)
		for _, service := range s.Services {
			err := post(ctx, client, collector.URL, r.document(&s, service, collector.Instance))
			switch {
			case ctx.Err() != nil:
				return
			case err == nil:
				r.posts.Add(1)
			default:
				r.failures.Add(1)
				if !failing {
					slog.Warn("cannot post to monitoring.elasticsearch.url", "error", err)
				}
			}
			failing = err != nil
		}
	}
}

func post(ctx context.Context, client *http.Client, url string, fields map[string]json.RawMessage) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection is used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return nil
}

var leftOut = []string{"WAITER", "LCK", "MEM", "MGT"}

func (r *Reporter) document(s *snapshot.Snapshot, service plan.Service, instance string) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{
		"kind":      text(string(service)),
		"site":      text(s.Site),
		"instance":  text(instance),
		"version":   number(1),
		"timestamp": text(s.Time.UTC().Format("2006-01-02T15:04:05")),
	}
	if r.Replicated {
		fields["replica"] = text(s.Instance)
	}
	for name, counter := range s.Engine.Native {
		if !slices.ContainsFunc(leftOut, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			fields[name] = number(counter.Value)
		}
	}
	// Every engine has these, if not by Varnish's names.
	fields["MAIN.n_object"] = number(s.Engine.Objects)
	fields["MAIN.n_lru_nuked"] = number(s.Engine.Evictions)
	// The engine's own counts of these mix both services, and take in probes.
	traffic := s.Traffic[service]
	fields["MAIN.client_req"] = number(traffic.Requests)
	fields["MAIN.cache_hit"] = number(traffic.Hits)
	fields["MAIN.cache_miss"] = number(traffic.Misses)
	fields["MAIN.s_pass"] = number(traffic.Passes)
	return fields
}

func text(value string) json.RawMessage {
	encoded, _ := json.Marshal(value) // A string always encodes.
	return encoded
}

// number stays within Elasticsearch's signed 64 bits. Only bitmaps of probe results pass them.
func number(value uint64) json.RawMessage {
	return strconv.AppendUint(nil, value&(1<<63-1), 10)
}
