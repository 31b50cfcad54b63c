package differential

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// contentFault is a difference in what a CVMFS server holds.
type contentFault int

const (
	contentIntact contentFault = iota
	contentAbsent
	contentPartial
	contentLagging
	contentAhead
	contentMissingCatalog
	contentCorruptSignature
	contentOtherRepository
)

// fault is one way in which a server misbehaves. The cache and the reference share the servers, so a
// fault has no state that one request could change for another.
type fault struct {
	name    string
	handler sim.Fault
	content contentFault
	outage  outage
	// redirectRole, if set, is the role of the host to which requests that match redirectPaths are sent.
	redirectRole  role
	redirectPaths *regexp.Regexp
	// isThrottled is set if a large file would take too long.
	isThrottled bool
	// minTimeout is the client timeout that a site would configure for such a server.
	minTimeout time.Duration
	// isTolerable is set if a client can complete its job on this server alone.
	isTolerable bool
	// failsWhileStreaming is set if a query fails after a proxy must have forwarded its keep-alives.
	failsWhileStreaming bool
	// delaysManifest is set if the manifest takes more than a second.
	delaysManifest bool
}

var (
	anyPath    = regexp.MustCompile(``)
	objectPath = regexp.MustCompile(`/data/`)
	// filePath excludes catalogs and certificates, whose names end in a capital letter.
	filePath = regexp.MustCompile(`/data/.*[^A-Z]$`)

	noFault     = fault{name: "healthy", isTolerable: true}
	absentFault = fault{name: "lacks the repository or servlet", content: contentAbsent}
)

var commonFaults = []fault{
	noFault,
	absentFault,
	{name: string(outageRefused), outage: outageRefused},
	{name: string(outageDropped), outage: outageDropped},
	{name: string(outageUnresolvable), outage: outageUnresolvable},
	{name: "never responds", handler: sim.Hang()},
	{name: "closes the connection", handler: sim.Drop()},
	{name: "status 403", handler: respondWithStatus(http.StatusForbidden)},
	{name: "status 503", handler: respondWithStatus(http.StatusServiceUnavailable)},
}

var faultsByService = map[service][]fault{
	serviceCVMFS: append([]fault{
		{name: "status 429", handler: respondWithStatus(http.StatusTooManyRequests)},
		{name: "first byte after 4.5 s", isTolerable: true, handler: delayResponse(4500 * time.Millisecond), minTimeout: 10 * time.Second, delaysManifest: true},
		{name: "first byte of a file after 7 s", handler: restrictFault(filePath, delayResponse(7*time.Second))},
		{name: "first byte of a file after 12 s", isTolerable: true, handler: restrictFault(filePath, delayResponse(12*time.Second)), minTimeout: 20 * time.Second},
		{name: "500 B/s", handler: sim.Trickle(250, 500*time.Millisecond), isThrottled: true, delaysManifest: true},
		{name: "4 KiB/s", isTolerable: true, handler: sim.Trickle(1024, 250*time.Millisecond), isThrottled: true},
		{name: "corrupts objects", handler: restrictFault(objectPath, sim.Corrupt())},
		{name: "corrupts files", handler: restrictFault(filePath, sim.Corrupt())},
		{name: "truncates files", handler: restrictFault(filePath, sim.Truncate(2000))},
		{name: "stalls in files", handler: restrictFault(filePath, sim.Stall(2000, nil))},
		{name: "pauses for 6 s in files", isTolerable: true, handler: restrictFault(filePath, pauseBody(6*time.Second)), minTimeout: 20 * time.Second},
		{name: "redirects objects to a destination", isTolerable: true, redirectRole: roleDestination, redirectPaths: objectPath},
		{name: "redirects everything to a destination", isTolerable: true, redirectRole: roleDestination, redirectPaths: anyPath},
		{name: "redirects objects to an unlisted host", isTolerable: true, redirectRole: roleUnlisted, redirectPaths: objectPath},
		{name: "partial replica", content: contentPartial},
		{name: "one revision behind", isTolerable: true, content: contentLagging},
		{name: "one revision ahead", isTolerable: true, content: contentAhead},
		{name: "next revision without its root catalog", content: contentMissingCatalog},
		{name: "next revision with a corrupt signature", content: contentCorruptSignature},
		{name: "manifest of another repository", content: contentOtherRepository},
	}, commonFaults...),
	serviceFrontier: append([]fault{
		{name: "first byte after 11 s", isTolerable: true, handler: delayResponse(11 * time.Second), minTimeout: 20 * time.Second},
		{name: "query of 12 s with keep-alives", isTolerable: true, handler: delayQuery(12*time.Second, 5*time.Second, nil)},
		{name: "query of 17 s without keep-alives", isTolerable: true, handler: delayQuery(17*time.Second, time.Hour, nil), minTimeout: 30 * time.Second},
		{name: "error after 3 s", failsWhileStreaming: true, handler: delayQuery(3*time.Second, time.Second, sim.Replay("error_late"))},
		{name: "early error", handler: sim.Replay("error_early")},
		{name: "late error", handler: sim.Replay("error_late")},
		{name: "global error", handler: sim.Replay("global_error")},
		{name: "busy", handler: sim.Replay("busy_503")},
		{name: "incorrect MD5", handler: sim.Replay("bad_md5")},
		{name: "truncated response", handler: sim.Replay("truncated")},
	}, commonFaults...),
}

func (f fault) hasInvalidManifest() bool {
	return f.content == contentMissingCatalog || f.content == contentCorruptSignature || f.content == contentOtherRepository
}

// respondWithStatus sends no Cache-Control, unlike sim.Status, so that the reference recovers after a repair.
func respondWithStatus(status int) sim.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		http.Error(w, http.StatusText(status), status)
	}
}

func restrictFault(paths *regexp.Regexp, inner sim.Fault) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if paths.MatchString(r.URL.Path) {
			inner(w, r, healthy)
			return
		}
		healthy(w, r)
	}
}

// releaseAfter returns a channel that is closed after delay.
func releaseAfter(delay time.Duration) <-chan struct{} {
	release := make(chan struct{})
	time.AfterFunc(delay, func() { close(release) })
	return release
}

func delayResponse(delay time.Duration) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		sim.Hold(releaseAfter(delay))(w, r, healthy)
	}
}

func pauseBody(duration time.Duration) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		sim.Stall(8000, releaseAfter(duration))(w, r, healthy)
	}
}

func delayQuery(duration, keepAliveInterval time.Duration, ending sim.Fault) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		sim.SlowQuery(keepAliveInterval, releaseAfter(duration), ending)(w, r, healthy)
	}
}

func redirectTo(target *host) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Location", "http://"+target.name+target.basePath+strings.TrimPrefix(r.URL.Path, defaultBasePath))
		w.WriteHeader(http.StatusFound)
	}
}
