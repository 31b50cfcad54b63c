package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"sync/atomic"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

func measureMemory(ctx context.Context, l *rig.Lab) (string, error) {
	t := rig.NewTable("Cache", "Objects held", "Content MiB", "Resident MiB", "Content MiB in each resident GiB")
	objects := l.PublishAll(rig.Sizes(2*l.StoreMiB*rig.MiB/meanSize, meanSize))
	for _, contender := range []rig.Contender{rig.Ours, rig.Varnish} {
		log.Printf("  %s", contender)
		caches, err := l.Start(ctx, contender)
		if err != nil {
			return "", err
		}
		c := caches[0]
		if err := rig.Fill(ctx, objects, c); err != nil {
			return "", err
		}
		resident, err := c.Resident()
		if err != nil {
			return "", err
		}
		count, content, err := held(ctx, l, c, objects)
		if err != nil {
			return "", err
		}
		t.Add(c.Name, rig.Whole(count), rig.Figure(content/rig.MiB), rig.Figure(resident/rig.MiB), rig.Figure(content/rig.MiB/(resident/rig.GiB)))
		l.StopCaches()
	}
	return t.Finish(fmt.Sprintf("%d MiB stores", l.StoreMiB)), nil
}

// held counts the objects that a cache still gives when the origin has none, and their bytes.
func held(ctx context.Context, l *rig.Lab, c *rig.Cache, objects []rig.Object) (count int64, content float64, err error) {
	l.Origin.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Cache-Control", "no-store")
		http.NotFound(w, r)
	})
	defer l.Origin.SetFault(nil)
	var found, size atomic.Int64
	// Newest first, so that nothing is evicted before it is counted.
	err = c.Share(ctx, 8, len(objects), func(client *rig.Client, i int) error {
		o := objects[len(objects)-1-i]
		status, _, err := client.Get(o)
		if status == http.StatusOK {
			found.Add(1)
			size.Add(o.Size)
		}
		return err
	})
	return found.Load(), float64(size.Load()), err
}
