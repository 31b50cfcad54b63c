package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

// maxText is the most that is read of an answer that is not checked by its hash.
const maxText = 1 << 20

// A server is an origin or the cache.
type server struct {
	subject, url string
	transport    http.RoundTripper
	timeout      time.Duration
	// locate, unless nil, maps a client's path to the server's.
	locate func(path string) string
}

// An answer is what is known of one besides its body.
type answer struct {
	cacheStatus string
	wait        time.Duration // until the headers came
}

func (a answer) hit() bool { return strings.HasSuffix(a.cacheStatus, "cacheproxy; hit") }

// get copies a 200's body to a writer. For any other status it copies the start, and fails.
func (s server) get(ctx context.Context, path string, limit int64, body io.Writer) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if s.locate != nil {
		path = s.locate(path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("User-Agent", "cacheproxy-doctor/"+version.Version)
	request.Header.Set(frontier.HeaderID, "cacheproxy doctor")
	start := time.Now()
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	a := answer{cacheStatus: strings.Join(response.Header.Values("Cache-Status"), ", "), wait: time.Since(start)}
	if response.StatusCode != http.StatusOK {
		_, _ = io.CopyN(body, response.Body, 512)
		return a, origin.StatusError(response.StatusCode)
	}
	_, err = io.Copy(body, io.LimitReader(response.Body, limit))
	if errors.Is(err, context.DeadlineExceeded) {
		err = &fault{fmt.Sprintf("did not finish sending %s in %s", path, s.timeout), "It is slow or has stalled. A longer --timeout tells which."}
	}
	return a, err
}

// A fault is an error that is already in plain words.
type fault struct{ message, advice string }

func (f *fault) Error() string { return f.message }

const tellItsAdmins = "Tell its admins, and take it out of origins until it is mended."

// failure puts an error in plain words. The name is the repository or servlet that was asked for.
func (s server) failure(name string, err error) Finding {
	var (
		plain       *fault
		status      origin.StatusError
		network     *net.OpError
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		f           = Finding{Level: Failure, Subject: s.subject}
	)
	switch {
	case errors.As(err, &plain):
		f.Message, f.Advice = plain.message, plain.advice
	case errors.As(err, &status):
		f.Message, f.Advice = fmt.Sprintf("%s: answered %d %s", name, int(status), http.StatusText(int(status))), s.statusAdvice(int(status))
	case errors.As(err, &network) && network.Op == "proxyconnect":
		f.Message, f.Advice = "cannot be reached through the parent proxy: "+network.Err.Error(), "Check upstream.proxy, and that the proxy runs."
	case errors.As(err, &lookup):
		f.Message, f.Advice = "has no address in DNS: "+lookup.Err, "Check the name's spelling, and the resolver of this machine or pod."
	case errors.As(err, &certificate):
		f.Message, f.Advice = "has a certificate that is not trusted: "+certificate.Err.Error(), "If a private CA signed it, put that CA in upstream.caBundle."
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message, f.Advice = "refuses connections", "Check the port, and that the server runs."
	case errors.Is(err, context.DeadlineExceeded), os.IsTimeout(err):
		f.Message, f.Advice = fmt.Sprintf("gave no answer in %s", s.timeout), "It is down or overloaded, or a firewall or a NetworkPolicy drops the traffic."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		f.Message, f.Advice = "closed the connection before its answer was whole", "It is overloaded or broken, or something on the way cuts connections."
	default:
		f.Message, f.Advice = fmt.Sprintf("could not be asked: %.300s", err), "Check its URL, and the route to it."
	}
	return f
}

func (s server) statusAdvice(status int) string {
	switch {
	case s.subject != subjectCache && status == http.StatusForbidden:
		return "Ask its admins, or the parent proxy's, to admit this site."
	case s.subject != subjectCache && status < http.StatusBadRequest:
		return "It redirects. Put the server that it leads to in origins or in access.destinations."
	case s.subject != subjectCache:
		return tellItsAdmins
	case status == http.StatusForbidden:
		return "Check that this machine is in access.clients, that the spec has this service and an origin for it, and that an origin is reachable."
	case status == http.StatusNotFound:
		return "No origin has it. Check its spelling, and which origins the spec allows for it."
	}
	return "No origin gave the cache a good answer. Mend one, or add another."
}

// admission asks for a path that no cache serves, which involves no origin. The refusal shows
// whether the ACL or only the path was the reason.
func admission(ctx context.Context, cache server) Finding {
	var body strings.Builder
	a, err := cache.get(ctx, "/", 512, &body)
	switch {
	case a.wait == 0:
		return cache.failure("", err)
	case !strings.HasPrefix(a.cacheStatus, "cacheproxy"):
		return Finding{Level: Failure, Subject: subjectCache, Message: cache.url + " is not a CacheProxy's port for clients", Advice: "`status` shows the address."}
	case strings.Contains(body.String(), "access.clients"):
		return Finding{Level: Warning, Subject: subjectCache, Message: "answers, but this machine is not in access.clients", Advice: "Add it, if it runs jobs."}
	}
	return Finding{Level: OK, Subject: subjectCache, Message: "answers, and admits this machine"}
}
