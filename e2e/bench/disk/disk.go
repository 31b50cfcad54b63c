// Package disk measures the disk tier: its hits, their encryption, and a start on many objects.
package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/resource"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Measure is the row.
func Measure(ctx context.Context, l *rig.Lab) (string, error) {
	hits, err := measureHits(ctx, l)
	if err != nil {
		return "", err
	}
	l.StopCaches()
	start, err := measureStart(ctx, l)
	return hits + "\n" + start, err
}

// onDisk has the least RAM, so that nearly all its hits are from disk.
func onDisk(name string, encryption *v1alpha1.Encryption) rig.Contender {
	contender := rig.CacheProxy(name, func(spec *v1alpha1.CacheProxySpec) {
		spec.Storage.Memory = new(resource.MustParse("64Mi"))
		spec.Storage.Disk = &v1alpha1.Disk{Size: resource.MustParse("50G"), Encryption: encryption}
	})
	configure := contender.Configure
	contender.Configure = func(ctx context.Context, l *rig.Lab, c *rig.Cache) (*exec.Cmd, error) {
		secret := filepath.Join(c.Dir, "secrets", "disk")
		if err := errors.Join(os.MkdirAll(secret, 0o700), os.WriteFile(filepath.Join(secret, "key"), []byte(rand.Text()+rand.Text()), 0o600)); err != nil {
			return nil, err
		}
		return configure(ctx, l, c)
	}
	return contender
}

func measureHits(ctx context.Context, l *rig.Lab) (string, error) {
	key := &v1alpha1.Encryption{KeySecretRef: v1alpha1.SecretKeyReference{Name: "disk", Key: "key"}}
	caches, err := l.Start(ctx, rig.CacheProxy("RAM", nil), onDisk("Disk", nil), onDisk("Disk, encrypted", key))
	if err != nil {
		return "", err
	}
	all := l.PublishAll(slices.Repeat([]int{rig.MB}, 1000))
	sets := map[*rig.Cache][]rig.Object{caches[0]: all[:min(len(all), l.StoreMiB/2)], caches[1]: all, caches[2]: all}
	if err := rig.Warm(ctx, sets[caches[0]], caches[0]); err != nil {
		return "", err
	}
	for _, c := range caches[1:] {
		// An origin on loopback can outrun the disk, whose writes are then skipped.
		err := rig.Await(ctx, 5*time.Minute, 100*time.Millisecond, func() (bool, error) {
			if status, err := c.Status(ctx); err != nil || status.Disk.Objects > len(all) {
				return true, err // The one more is the object that showed it to be ready.
			}
			return false, c.ReadAll(ctx, 1, all)
		})
		if err != nil {
			return "", err
		}
	}
	turns, err := rig.Interleave(l.Rounds, caches, func(c *rig.Cache, _ int) (rig.Turn, error) { return c.Load(ctx, sets[c]) })
	if err != nil {
		return "", err
	}

	table := rig.NewTable("Hits of 1 MB from", "Requests a second", "Of RAM's rate", "CPU a request (µs)")
	for i, c := range caches {
		table.Add(c.Name, rig.Spread(rig.Rates(turns[i])), rig.Spread(rig.Ratios(rig.Rates(turns[i]), rig.Rates(turns[0]))), rig.Figure(rig.MedianCPU(turns[i])))
	}
	cost := rig.MedianCPU(turns[2]) / rig.MedianCPU(turns[1])
	table.Score("Disk hits", "RAM hits", rig.Median(rig.Ratios(rig.Rates(turns[1]), rig.Rates(turns[0]))), 0.5)
	table.Score("Encrypted disk hits, by CPU", "plain ones", 1/cost, 1/1.25)
	return table.Finish(fmt.Sprintf("%s. Encryption takes %s times the CPU", l.Turns(), rig.Figure(cost))), nil
}

func measureStart(ctx context.Context, l *rig.Lab) (string, error) {
	caches, err := l.Start(ctx, rig.WithDisk)
	if err != nil {
		return "", err
	}
	c := caches[0]
	table := rig.NewTable("Objects on disk", "Serving after (s)", "Indexed after (s)", "Resident (MB)", "Bytes an object")
	var empty float64
	for _, count := range []int{0, l.DiskObjects} {
		c.Stop()
		if err := plant(filepath.Join(c.StateDir(), "disk", "format-1"), count); err != nil {
			return "", err
		}
		began := time.Now()
		if err := c.Restart(ctx); err != nil {
			return "", err
		}
		serving := time.Since(began)
		if err := rig.Await(ctx, 10*time.Minute, 100*time.Millisecond, func() (bool, error) {
			status, err := c.Status(ctx)
			return status.Disk.Indexed && status.Disk.Objects >= count, err
		}); err != nil {
			return "", err
		}
		indexed := time.Since(began)
		resident, err := c.Resident()
		if err != nil {
			return "", err
		}
		each := ""
		if count == 0 {
			empty = resident
		} else {
			each = rig.Figure((resident - empty) / float64(count))
		}
		table.Add(rig.Whole(count), rig.Figure(serving.Seconds()), rig.Figure(indexed.Seconds()), rig.Figure(resident/rig.MB), each)
	}
	return table.Finish("one start each, with the directory in the kernel's cache"), nil
}

// plant makes empty files with the names of objects. A start reads only their names, sizes and times.
func plant(dir string, count int) error {
	const shards = 16
	var planters errgroup.Group
	for shard := range shards {
		planters.Go(func() error {
			for i := shard; i < count; i += shards {
				if err := os.WriteFile(fmt.Sprintf("%s/%x/%032x.object", dir, shard, i), nil, 0o600); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return planters.Wait()
}
