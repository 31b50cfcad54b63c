package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// revision is one valid content of the file.
type revision struct {
	id    string
	cache *v1alpha1.CacheProxy
	plan  *plan.Plan
}

// Load reads, validates and resolves a file as Run does.
func Load(file string) (*plan.Plan, error) {
	loaded, err := Options{File: file}.readRevision()
	if err != nil {
		return nil, err
	}
	return loaded.plan, nil
}

// LoadStrict is Load, except that it rejects what Run only warns of.
func LoadStrict(file string) (*plan.Plan, error) {
	loaded, err := readRevisionFile(file, func(content []byte) (*revision, error) {
		cache, err := document.ParseStrict(content)
		if err != nil {
			return nil, err
		}
		return Options{}.resolveRevision(content, cache)
	})
	if err != nil {
		return nil, err
	}
	return loaded.plan, nil
}

func (o Options) readRevision() (*revision, error) {
	return readRevisionFile(o.File, o.parseRevision)
}

func readRevisionFile(file string, parse func(content []byte) (*revision, error)) (*revision, error) {
	content, err := document.ReadFile(file)
	if err != nil {
		return nil, err
	}
	loaded, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return loaded, nil
}

func (o Options) parseRevision(content []byte) (*revision, error) {
	cache, err := document.ParseWithWarnings(content, func(warning error) {
		slog.Warn("the spec is used as written, but `cacheproxy check` rejects it", "revision", document.Revision(content), "warning", warning)
	})
	if err != nil {
		return nil, err
	}
	return o.resolveRevision(content, cache)
}

func (o Options) resolveRevision(content []byte, cache *v1alpha1.CacheProxy) (*revision, error) {
	resolved, err := plan.New(cache)
	if err != nil {
		return nil, err
	}
	if len(o.Peers) > 0 {
		resolved.AmongReplicas()
	}
	return &revision{id: document.Revision(content), cache: cache, plan: resolved}, nil
}

// withVarnish swaps the varnish block, and holds the result to the same rules as any document.
func (o Options) withVarnish(r *revision, block v1alpha1.Varnish) (*revision, error) {
	cache := r.cache.DeepCopy()
	cache.Spec.Varnish = block
	content, err := json.Marshal(cache)
	if err != nil {
		return nil, err
	}
	return o.parseRevision(content)
}

func readFallbacks(file string) ([]v1alpha1.Varnish, error) {
	content, err := document.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var blocks []v1alpha1.Varnish
	if err == nil {
		blocks, err = document.ParseFallbacks(content)
	}
	if err != nil {
		return nil, fmt.Errorf("--fallback-file: %w", err)
	}
	return blocks, nil
}
