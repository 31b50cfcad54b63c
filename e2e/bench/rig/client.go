package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// ErrWrongBody is a 200 with other bytes than the origin's.
var ErrWrongBody = errors.New("the body is not the origin's")

// A Client checks every body that it gets. Unlike net/http's it leaves most of the CPU to the cache.
type Client struct {
	sim.Conn
	host      string // the server that it names
	got, want [32 << 10]byte
}

// Client makes a client of this cache that names the first origin.
func (c *Cache) Client() *Client {
	return &Client{Conn: sim.Conn{Proxy: c.Listen, Patience: 30 * time.Second}, host: c.lab.Origin.Address()}
}

// Get returns the status and the headers of an answer, which it has read to its end.
func (c *Client) Get(o Object) (int, http.Header, error) {
	response, err := c.Conn.Get(c.host, o.Path)
	if err != nil {
		c.Close()
		return 0, nil, fmt.Errorf("%s: %w", o.Path, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		err = c.compare(response.Body, o)
	} else {
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil || response.Close {
		c.Close()
	}
	return response.StatusCode, response.Header, err
}

// Verify fails unless the cache gives the object.
func (c *Client) Verify(o Object) error {
	status, _, err := c.Get(o)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s: status %d", o.Path, status)
	}
	return err
}

// compare is cheaper than a hash, and as strict.
func (c *Client) compare(body io.Reader, o Object) error {
	original := io.NewSectionReader(o.Content, 0, o.Size)
	for {
		n, err := body.Read(c.got[:])
		if m, _ := original.Read(c.want[:n]); !bytes.Equal(c.got[:n], c.want[:m]) {
			return fmt.Errorf("%s: %w", o.Path, ErrWrongBody)
		}
		if err == nil {
			continue
		}
		if !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: %w", o.Path, err)
		}
		if missing, _ := original.Read(c.want[:1]); missing > 0 {
			return fmt.Errorf("%s: %w", o.Path, ErrWrongBody)
		}
		return nil
	}
}

// Share has some clients work through the numbers below count, and stops at the first error.
func (c *Cache) Share(ctx context.Context, clients, count int, work func(*Client, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(clients, count) {
		group.Go(func() error {
			client := c.Client()
			defer client.Close()
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= count {
					return nil
				}
				if err := work(client, i); err != nil {
					return fmt.Errorf("%s: %w", c, err)
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// Pace is Share at a steady rate. Clients that fall behind go as fast as they can.
func (c *Cache) Pace(ctx context.Context, clients, perSecond int, d time.Duration, work func(*Client, int) error) error {
	start := time.Now()
	return c.Share(ctx, clients, perSecond*int(d.Seconds()), func(client *Client, i int) error {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		return work(client, i)
	})
}

// ReadAll has some clients read each object once, in order.
func (c *Cache) ReadAll(ctx context.Context, clients int, objects []Object) error {
	return c.Share(ctx, clients, len(objects), func(client *Client, i int) error { return client.Verify(objects[i]) })
}

// Fill reads the objects through each cache.
func Fill(ctx context.Context, objects []Object, caches ...*Cache) error {
	for _, c := range caches {
		if err := c.ReadAll(ctx, 8, objects); err != nil {
			return err
		}
	}
	return nil
}
