package metrics

import (
	"cmp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// varnish sends Varnish's own counters under prometheus_varnish_exporter's names.
func (out sink) varnish(e *snapshot.Engine) {
	out.send(prometheus.GaugeValue, "varnish_up", "Whether Varnish's counters can be read.", flag(e.Up), nil)
	major, rest, _ := strings.Cut(e.Version, ".")
	minor, patch, _ := strings.Cut(rest, ".")
	out.send(prometheus.GaugeValue, "varnish_version", "Varnish's version.", 1,
		prometheus.Labels{"version": e.Version, "major": major, "minor": minor, "patch": patch})

	for native, counter := range e.Native {
		series := exporterSeries(native)
		kind := prometheus.CounterValue
		if counter.Gauge {
			kind = prometheus.GaugeValue
		}
		out.send(kind, series.name, cmp.Or(series.help, counter.Description), float64(counter.Value), series.labels)
	}

	// A backend's probe bitmap is empty when it has no probe, so the exporter's rule would call it down.
	// Varnish's backends are all the fetcher, which is the program that answers this scrape.
	for native := range e.Native {
		if series := exporterSeries(native); series.name == "varnish_backend_happy" {
			out.send(prometheus.GaugeValue, "varnish_backend_up", "Whether the backend is up.", 1, series.labels)
		}
	}
}

type series struct {
	name   string
	labels prometheus.Labels
	// help replaces the counter's own description where several counters share a name.
	help string
}

var lockNames = map[string]string{"colls": "collisions", "creat": "created", "destroy": "destroyed", "locks": "operations"}

// exporterSeries names a counter of the form SECTION.FIELD or SECTION.ID.FIELD.
func exporterSeries(native string) series {
	section, field, _ := strings.Cut(strings.ToLower(native), ".")
	var id string
	if dot := strings.LastIndexByte(field, '.'); dot >= 0 {
		id, field = field[:dot], field[dot+1:]
	}

	switch {
	case section == "main":
		return mainSeries(field)
	case section == "vbe":
		return series{name: "varnish_backend_" + field, labels: prometheus.Labels{"backend": id, "server": "unknown"}}
	case section == "sma" || section == "smf":
		return series{name: "varnish_" + section + "_" + field, labels: prometheus.Labels{"type": id}}
	case section == "lck" && lockNames[field] != "":
		return series{name: "varnish_lock_" + lockNames[field], labels: prometheus.Labels{"target": id}}
	case id == "":
		return series{name: "varnish_" + section + "_" + field}
	default:
		return series{name: "varnish_" + section + "_" + field, labels: prometheus.Labels{"id": id}}
	}
}

func mainSeries(field string) series {
	if kind, ok := strings.CutPrefix(field, "fetch_"); ok {
		return series{"varnish_main_fetch", prometheus.Labels{"type": kind}, "Fetches, by type."}
	}
	if kind, ok := strings.CutPrefix(field, "sess_"); ok {
		return series{"varnish_main_sessions", prometheus.Labels{"type": kind}, "Sessions, by event."}
	}
	switch field {
	case "s_fetch":
		field = "fetch_total"
	case "s_sess":
		field = "sessions_total"
	}
	return series{name: "varnish_main_" + field}
}
