package gateway

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
)

// editions tells the VCL which cached pages may still be served: those whose edition has a file. A
// hit pays one stat for that. A ban would be cheaper, but misses a page that is still on its way in.
type editions struct {
	dir  string
	last uint64
	live map[string]struct{}
}

// anchor is the one real file. The rest are links to it, which are quicker to make.
const anchor = "anchor"

func newEditions(dir string) (*editions, error) {
	err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, anchor), nil, 0o600))
	return &editions{dir: dir, live: map[string]struct{}{}}, err
}

// issue returns an edition that was never used before.
func (e *editions) issue() (string, error) {
	e.last++
	edition := strconv.FormatUint(e.last, 10)
	if err := os.Link(filepath.Join(e.dir, anchor), filepath.Join(e.dir, edition)); err != nil {
		return "", err
	}
	e.live[edition] = struct{}{}
	return edition, nil
}

// keepOnly retires the editions of all but these routes.
func (e *editions) keepOnly(routes []*route) {
	retired := e.live
	e.live = make(map[string]struct{}, len(routes))
	for _, r := range routes {
		e.live[r.edition] = struct{}{}
		delete(retired, r.edition)
	}
	for edition := range retired {
		if err := os.Remove(filepath.Join(e.dir, edition)); err != nil {
			slog.Error("a changed route may go on serving what it had cached", "error", err)
		}
	}
}
