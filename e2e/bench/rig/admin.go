package rig

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// Status is the part of a CacheProxy's /status that rows wait on.
type Status struct {
	Disk struct {
		Indexed bool
		Objects int
	}
	ReadAhead struct{ Catalogs, SkippedCatalogs int }
	Replicas  struct{ Owners int }
}

// Status reads a CacheProxy's /status.
func (c *Cache) Status(ctx context.Context) (status Status, err error) {
	body, err := c.ReadAdmin(ctx, "/status")
	if err == nil {
		err = json.Unmarshal(body, &status)
	}
	return status, err
}

// ReadAdmin reads a path of a CacheProxy's admin port.
func (c *Cache) ReadAdmin(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Admin+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
