package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

func (out sink) replicas(r *snapshot.Replicas) {
	out.gauge("replica_owners", "Replicas that share the keys, as this one sees it.", float64(r.Owners), nil)
	out.counter("replica_fetches_total", "Misses that another replica answered.", r.Fetches, nil)
	out.counter("replica_fallbacks_total", "Misses fetched here because their owner failed.", r.Fallbacks, nil)
	out.counter("replica_warmed_objects_total", "Objects copied from other replicas in a rollout.", r.Warmed, nil)
}

func (out sink) disk(d *snapshot.Disk) {
	out.gauge("disk_up", "Whether the disk tier is in use.", flag(d.Up), nil)
	out.gauge("disk_size_bytes", "The most that the disk tier takes.", float64(d.Size), nil)
	if d.Indexed {
		out.gauge("disk_used_bytes", "What the objects on disk take.", float64(d.Used), nil)
		out.gauge("disk_objects", "Objects on disk.", float64(d.Objects), nil)
	}
	out.counter("disk_hits_total", "Objects read from disk.", d.Hits, nil)
	out.counter("disk_hit_bytes_total", "Bytes read from disk.", d.HitBytes, nil)
	out.counter("disk_misses_total", "Objects that the disk tier had to fetch.", d.Misses, nil)
	out.counter("disk_writes_total", "Objects written to disk.", d.Writes, nil)
	out.counter("disk_skipped_writes_total", "Objects not written because the disk was behind.", d.SkippedWrites, nil)
	out.counter("disk_evictions_total", "Objects removed from disk to make room.", d.Evictions, nil)
	out.counter("disk_errors_total", "Failed reads and writes, damaged files included.", d.Errors, nil)
	out.counter("disk_damaged_files_total", "Files that failed their check.", d.Damaged, nil)
}

func (out sink) readAhead(r *snapshot.ReadAhead) {
	out.counter("readahead_fetched_total", "Objects fetched before a client asked for them.", r.Fetched, nil)
	out.counter("readahead_fetched_bytes_total", "Bytes fetched before a client asked for them.", r.FetchedBytes, nil)
	out.counter("readahead_used_total", "Objects fetched ahead that a client then read.", r.Used, nil)
	out.counter("readahead_used_bytes_total", "Bytes fetched ahead that a client then read.", r.UsedBytes, nil)
	out.counter("readahead_failed_total", "Fetches ahead that were given up.", r.Failed, nil)
	out.counter("readahead_backoffs_total", "Misses that led to fewer fetches, because too few had been used.", r.BackOffs, nil)
	out.counter("readahead_skipped_catalogs_total", "Catalogs that were not indexed.", r.SkippedCatalogs, nil)
	out.gauge("readahead_held_bytes", "What was fetched ahead and waits for a client.", float64(r.HeldBytes), nil)
	out.gauge("readahead_catalogs", "Catalogs in the index.", float64(r.Catalogs), nil)
	out.gauge("readahead_index_bytes", "The memory that the index takes.", float64(r.IndexBytes), nil)
}

func (out sink) gateway(g *snapshot.Gateway) {
	out.gauge("gateway_routes", "The gateway's routes.", float64(g.Routes), nil)
	out.gauge("gateway_guarded_routes", "Routes that check tokens.", float64(g.GuardedRoutes), nil)
	out.gauge("gateway_streams", "Open WebSockets and event streams.", float64(g.Streams), nil)
	out.gauge("gateway_max_streams", "The most streams that may be open.", float64(g.MaxStreams), nil)
	for outcome, count := range map[string]uint64{"accepted": g.TokensAccepted, "refused": g.TokensRefused, "error": g.TokenErrors} {
		out.counter("gateway_token_checks_total", "Calls to token services. A cached verdict makes none.", count, prometheus.Labels{"outcome": outcome})
	}
}

func (out sink) certificates(certificates []snapshot.Certificate) {
	for _, c := range certificates {
		labels := prometheus.Labels{"secret": c.Secret}
		out.gauge("certificate_valid", "Whether the Secret's present content can be used.", flag(c.Error == ""), labels)
		if !c.NotAfter.IsZero() {
			out.gauge("certificate_expiry_time_seconds", "When the certificate in use expires, in Unix time.", float64(c.NotAfter.Unix()), labels)
		}
	}
}
