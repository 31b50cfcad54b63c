package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Connections is the number that a full load keeps busy.
const Connections = 32

// A Turn is one cache's time under full load.
type Turn struct {
	Rate float64 // requests a second
	CPU  float64 // the cache's microseconds a request
}

// Rates picks the rates out of turns.
func Rates(turns []Turn) []float64 { return Each(turns, func(t Turn) float64 { return t.Rate }) }

// MedianCPU is the median of the turns' CPU.
func MedianCPU(turns []Turn) float64 {
	return Median(Each(turns, func(t Turn) float64 { return t.CPU }))
}

// Meter adds the cache's CPU to work that reports how many requests it made, and in what time.
func (c *Cache) Meter(work func() (requests float64, elapsed time.Duration, err error)) (Turn, error) {
	before, err := c.CPU()
	if err != nil {
		return Turn{}, err
	}
	requests, elapsed, err := work()
	if err != nil {
		return Turn{}, err
	}
	after, err := c.CPU()
	return Turn{Rate: requests / elapsed.Seconds(), CPU: float64((after - before).Microseconds()) / requests}, err
}

// Warm fills the caches with objects of one size, and lets each start its threads under load.
func Warm(ctx context.Context, objects []Object, caches ...*Cache) error {
	if err := Fill(ctx, objects, caches...); err != nil {
		return err
	}
	for _, c := range caches {
		if _, _, err := c.wrk(ctx, objects, 1); err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	return nil
}

// Load has wrk ask for stored objects of one size, for one turn, as fast as the cache answers. wrk
// checks statuses and counts bytes, while a second client checks a sample of the bodies.
func (c *Cache) Load(ctx context.Context, objects []Object, meanwhile ...func() error) (Turn, error) {
	return c.Meter(func() (requests float64, elapsed time.Duration, err error) {
		err = c.checkedHits(ctx, objects, func() (err error) {
			requests, elapsed, err = c.wrk(ctx, objects, c.lab.Seconds)
			return err
		}, meanwhile...)
		return requests, elapsed, err
	})
}

// checkedHits runs a load tool that reads no bodies, and checks four a second beside it.
func (c *Cache) checkedHits(ctx context.Context, objects []Object, tool func() error, meanwhile ...func() error) error {
	return c.lab.OnlyHits(func() error {
		running, finish := context.WithCancel(ctx)
		var group errgroup.Group
		for _, work := range meanwhile {
			group.Go(work)
		}
		group.Go(func() error {
			defer finish()
			return tool()
		})
		group.Go(func() (err error) {
			client := c.Client()
			defer client.Close()
			for i := 0; err == nil && Sleep(running, 250*time.Millisecond); i++ {
				err = client.Verify(objects[i%len(objects)])
			}
			return err
		})
		return group.Wait()
	})
}

func (c *Cache) writeURLs(objects []Object) (file string, err error) {
	file = filepath.Join(c.Dir, "urls")
	urls := Each(objects, func(o Object) string { return "http://" + c.lab.Origin.Address() + o.Path + "\n" })
	return file, os.WriteFile(file, []byte(strings.Join(urls, "")), 0o644)
}

// runTool decodes the JSON object that ends a load tool's output.
func runTool[T any](command *exec.Cmd) (totals T, err error) {
	report, err := Output(command)
	if err != nil {
		return totals, err
	}
	if err := json.NewDecoder(strings.NewReader(report[max(strings.LastIndex(report, "{"), 0):])).Decode(&totals); err != nil {
		return totals, fmt.Errorf("%s printed no totals: %w\n%s", command.Args[0], err, report)
	}
	return totals, nil
}

func (c *Cache) wrk(ctx context.Context, objects []Object, seconds int) (requests float64, elapsed time.Duration, err error) {
	origin := c.lab.Origin.Address()
	return Wrk(ctx, c.Listen, Each(objects, func(o Object) Request { return Request{Target: "http://" + origin + o.Path, Host: origin} }), objects[0].Size, seconds)
}

// Siege has siege's clients make so many requests in all, for stored objects.
func (c *Cache) Siege(ctx context.Context, objects []Object, clients, requests int) (Turn, error) {
	settings, err := c.writeConfig("siege.conf")
	if err != nil {
		return Turn{}, err
	}
	urls, err := c.writeURLs(objects)
	if err != nil {
		return Turn{}, err
	}
	each := requests / clients
	command := exec.CommandContext(ctx, "siege", "--rc="+settings, "--file="+urls, "--concurrent="+strconv.Itoa(clients), "--reps="+strconv.Itoa(each))
	command.Env = append(os.Environ(), "HOME="+c.Dir)
	return c.Meter(func() (requests float64, elapsed time.Duration, err error) {
		err = c.checkedHits(ctx, objects, func() error {
			totals, err := runTool[struct {
				Successful float64 `json:"successful_transactions"`
				Seconds    float64 `json:"elapsed_time"`
			}](command)
			if err == nil && int(totals.Successful) != each*clients {
				err = fmt.Errorf("only %.0f of siege's %d requests succeeded", totals.Successful, each*clients)
			}
			requests, elapsed = totals.Successful, time.Duration(totals.Seconds*float64(time.Second))
			return err
		})
		return requests, elapsed, err
	})
}
