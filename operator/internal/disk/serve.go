package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

// stampEvery is how often, at most, a file's use is written to its modification time.
const stampEvery = 60

func (t *Tier) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	uri := r.URL.RequestURI()
	path, ok := cvmfs.ParsePath(uri)
	if !ok || path.Kind != cvmfs.Object || (r.Method != http.MethodGet && r.Method != http.MethodHead) {
		t.next.ServeHTTP(w, r)
		return
	}
	o := object{uri, path.Hash, t.nameOf(path.Repository, path.FormatCanonical())}
	// A client that believes it got bad bytes says no-cache, and the answer then replaces the file.
	refresh := engine.AsksFor(r, "no-cache")
	if !refresh && t.mayHold(o.name) && t.serveFile(w, r, o) {
		return
	}
	if r.Method == http.MethodHead {
		t.next.ServeHTTP(w, r)
		return
	}
	t.misses.Add(1)
	t.fetch(w, r, o)
}

// mayHold also notes the use. Until there is an index, only the directory can tell.
func (t *Tier) mayHold(n name) bool {
	now := time.Now()
	t.mu.Lock()
	held, stale := t.fault == nil || t.readOnly, false
	if t.index != nil {
		e := t.index.use(n)
		if held = e != nil; held && now.Unix()-int64(e.stamped) >= stampEvery {
			e.stamped, stale = uint32(now.Unix()), true
		}
	}
	t.mu.Unlock()
	if stale {
		_ = os.Chtimes(t.dir.path(n), time.Time{}, now) // It only orders evictions after a restart.
	}
	return held
}

// serveFile is false if it has written nothing.
func (t *Tier) serveFile(w http.ResponseWriter, r *http.Request, o object) bool {
	// Without O_NONBLOCK, Go makes four more system calls to try it.
	file, err := os.OpenFile(t.dir.path(o.name), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		_ = t.remove(o.name)
		return false
	} else if err != nil {
		t.errors.Add(1)
		return false
	}
	defer file.Close()
	f := &objectFile{object: o, file: file, codec: t.codec}
	if err := f.readHeader(); err != nil {
		t.discard(o, err)
		return false
	}
	part := f.whole()
	if relay.Bypasses(r) && r.Method == http.MethodGet {
		part = requestedSpan(r.Header.Get("Range"), f.length)
	}
	if r.Method == http.MethodHead || part.empty() {
		writeHeader(w, r, part, f.length)
		return true
	}
	return t.send(w, r, f, part)
}

// send is false if the file failed before its first byte.
func (t *Tier) send(w http.ResponseWriter, r *http.Request, f *objectFile, part span) bool {
	var check *cvmfs.Check
	if part == f.whole() && f.length > t.longestReread {
		check = f.hash.NewCheck()
	}
	narrow, end := t.widen(r, f.length)
	defer end()
	rest := part
	err := f.read(part, func(data []byte) {
		if rest == part {
			writeHeader(w, r, part, f.length)
		}
		// The very last piece may be too small to leave net/http's buffer.
		if rest.to-rest.from < 2*segmentSize {
			narrow()
		}
		if _, err := w.Write(data); err != nil {
			panic(http.ErrAbortHandler)
		}
		if check != nil {
			_, _ = check.Write(data)
		}
		rest.from += int64(len(data))
	})
	t.hitBytes.Add(uint64(rest.from - part.from))
	if err == nil {
		t.hits.Add(1)
		return true
	}
	t.discard(f.object, err)
	if rest == part {
		return false
	}
	t.misses.Add(1)
	t.mend(w, r, f, part, rest, check)
	return true
}

func (t *Tier) discard(o object, cause error) {
	t.errors.Add(1)
	// A volume that has gone bad must not flood the log.
	if count := t.damaged.Add(1); count&(count-1) == 0 {
		slog.Warn("a damaged file is fetched again", "object", o.uri, "error", cause, "damagedSoFar", count)
	}
	_ = t.remove(o.name) // If it stays, the new copy replaces it.
}

func writeHeader(w http.ResponseWriter, r *http.Request, part span, length int64) {
	header, status := w.Header(), http.StatusOK
	relay.DescribeObject(header)
	header.Set("Content-Length", strconv.FormatInt(part.to-part.from, 10))
	header.Set(engine.HeaderTier, "disk")
	if relay.Bypasses(r) {
		header.Set("Cache-Status", "cacheproxy; detail=disk; hit")
		header.Set("Accept-Ranges", "bytes")
	}
	switch {
	case part.empty():
		header.Del("Cache-Control")
		header.Set("Content-Range", fmt.Sprintf("bytes */%d", length))
		status = http.StatusRequestedRangeNotSatisfiable
	case part != span{0, length}:
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", part.from, part.to-1, length))
		status = http.StatusPartialContent
	}
	w.WriteHeader(status)
}
