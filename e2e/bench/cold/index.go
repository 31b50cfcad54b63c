package cold

import (
	"context"
	"errors"
	"log"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/e2e/release"
)

const largeCatalog = 500_000

// measureIndex times a large catalog from the end of the client's read until /status shows it indexed.
func measureIndex(ctx context.Context, l *rig.Lab) ([]float64, error) {
	log.Print("  a large catalog")
	catalog, err := release.LargeCatalog(ctx, largeCatalog)
	if err != nil {
		return nil, err
	}
	l.Origin.Put(catalog.Path, catalog.Body)
	seconds, err := rig.Fresh(ctx, l, contenders[:1], func(c *rig.Cache, _ int) (float64, error) {
		if err := rig.Fill(ctx, []rig.Object{rig.File(catalog.Path, catalog.Body)}, c); err != nil {
			return 0, err
		}
		start := time.Now()
		err := rig.Await(ctx, 2*time.Minute, 50*time.Millisecond, func() (bool, error) { return isIndexed(ctx, c) })
		return time.Since(start).Seconds(), err
	})
	if err != nil {
		return nil, err
	}
	return seconds[0], nil
}

func isIndexed(ctx context.Context, c *rig.Cache) (bool, error) {
	status, err := c.Status(ctx)
	if status.ReadAhead.SkippedCatalogs > 0 {
		return false, errors.New("the catalog was skipped")
	}
	return status.ReadAhead.Catalogs > 0, err
}
