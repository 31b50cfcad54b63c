package fetcher

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

// provisionalMaxAge is the TTL of a file that no origin has just confirmed, or whose checks timed out.
const provisionalMaxAge = "max-age=3"

// signedHeaders has no validator: a 304 could not say which origin is newest.
var signedHeaders = []string{"Content-Type", "Cache-Control", "Age"}

// signedFile is an intact manifest or whitelist, as one target sent it.
type signedFile struct {
	cvmfs.Signed
	body     string
	header   http.Header
	source   origin.Target
	received time.Time
}

// Close implements origin.Closer.
func (*signedFile) Close() {}

func readSigned(path cvmfs.Path, response *origin.Response) (*signedFile, error) {
	defer response.Close()
	if response.Status != http.StatusOK {
		return nil, origin.StatusError(response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response, cvmfs.MaxSignedSize+1))
	if err != nil {
		return nil, err
	}
	signed, err := cvmfs.ParseSigned(path.Kind, body)
	if err != nil {
		return nil, fmt.Errorf("%w in %s: %w", origin.ErrCorrupt, path.Root+path.File, err)
	}
	file := &signedFile{Signed: signed, body: string(body), header: http.Header{}, source: response.Target, received: time.Now()}
	relay.CopyHeaders(file.header, response.Header, signedHeaders)
	return file, nil
}

// serveSigned serves a manifest or whitelist: the named server's, or the best one of the mirrors.
func (x *exchange) serveSigned(path cvmfs.Path) *origin.Failure {
	request := x.request
	request.Method = http.MethodGet
	if len(x.targets) == 0 || x.targets[0].IsDirect {
		file, failure := origin.Race(x.r.Context(), &request, x.targets, func(response *origin.Response) (*signedFile, error) { return readSigned(path, response) })
		if failure == nil {
			x.sendSigned(file)
		}
		return failure
	}

	if path.Kind == cvmfs.Manifest {
		request.OnMissing = origin.Target.MarkAbsent
	}
	p := newPoll(x, path, request)
	defer p.stop()
	p.collectFirst()
	s := &selector{exchange: x, path: path, defects: map[string]defects{}}
	if len(p.files) == 0 {
		fallbacks := p.history.listFallbacks(x.targets)
		if len(fallbacks) == 0 {
			return p.failure
		}
		x.sendSigned(&signedFile{body: s.selectBest(fallbacks).body, header: http.Header{"Cache-Control": {provisionalMaxAge}}})
		return nil
	}

	best := s.selectBest(p.listCandidates())
	// A server that has not responded yet can have a usable file.
	for s.isDefective(best) && p.collectMore(best.CertificateFile != "") {
		best = s.selectBest(p.listCandidates())
	}
	// Later misses go to the servers that have this revision's objects.
	for _, file := range p.files {
		if file.body != best.body && (file.Revision < best.Revision || s.isDefective(file)) {
			file.source.Demote(origin.ShortDemotion)
		}
	}
	if !slices.Contains(p.files, best) {
		// A remembered file's Age is out of date.
		best = &signedFile{body: best.body, header: p.files[0].header}
	}
	if s.isDefective(best) && len(p.pending) > 0 {
		// The client's retry can get the file of a server that responds meanwhile.
		x.w.Header().Set("Cache-Control", "no-store")
	} else if s.hasTimedOut {
		x.w.Header().Set("Cache-Control", provisionalMaxAge)
	}
	x.sendSigned(best)
	return nil
}

func (x *exchange) sendSigned(file *signedFile) {
	x.copyHeaders(file.header, signedHeaders)
	x.copyHeaders(http.Header{"Cache-Control": {"max-age=61"}}, []string{"Cache-Control"})
	x.writeHeader(http.StatusOK, int64(len(file.body)))
	x.write([]byte(file.body))
}
