package replicas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// A replica that stops answering is noticed within a second, and its keys are fetched locally.
	pingInterval = 200 * time.Millisecond
	pingTimeout  = 750 * time.Millisecond
	// goneAfter is how long a silent one keeps its keys all the same, so that a hiccup moves none.
	goneAfter = 5 * time.Second
)

// State is what a replica says of itself.
type State string

// The states.
const (
	// Apart is a replica that owns no keys: it is starting, or it does not share.
	Apart    State = "apart"
	Serving  State = "serving"
	Draining State = "draining"
)

// pong is the answer to a ping.
type pong struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// Disk is the label of its disk tier's directory, if it has one.
	Disk string `json:"disk,omitempty"`
	// Refreshes is the length of its journal.
	Refreshes uint64 `json:"refreshes,omitempty"`
}

// An ID and a disk's label are written into VCL.
var validName = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// view is what was last known of the replica at an address.
type view struct {
	pong
	address       netip.AddrPort
	answers, gone bool
	// silent is set if the last ping timed out, so that there may be a replica all the same.
	silent bool
	// alive ends when the replica stops answering, and with it every request to it.
	alive context.Context //nolint:containedctx // It is a signal, and carries no request.
}

type peer struct {
	address netip.AddrPort
	listed  context.Context //nolint:containedctx // As above.
	forget  context.CancelFunc
	// asked is closed after the first ping.
	asked  chan struct{}
	latest atomic.Pointer[view]
}

func newPeer(ctx context.Context, address netip.AddrPort) *peer {
	p := &peer{address: address, asked: make(chan struct{})}
	p.listed, p.forget = context.WithCancel(ctx)
	p.latest.Store(&view{address: address})
	return p
}

func (p *peer) view() view { return *p.latest.Load() }

// watch pings a peer for as long as it is listed.
func (m *Members) watch(p *peer) {
	var heard time.Time
	var complaint string
	endRequests := func() {}
	for first := true; ; first = false {
		was := p.view()
		now := was
		answer, err := m.ping(p)
		if now.answers = err == nil; now.answers {
			now.pong, heard = answer, time.Now()
			if !was.answers {
				alive, end := context.WithCancel(p.listed)
				now.alive, endRequests, complaint = alive, end, ""
			}
		} else {
			endRequests()
			if (was.answers || errors.Is(err, errWrongSecret)) && complaint != err.Error() && p.listed.Err() == nil {
				complaint = err.Error()
				slog.Warn("a replica does not answer", "replica", p.address, "error", err)
			}
		}
		now.gone = time.Since(heard) > goneAfter || errors.Is(err, syscall.ECONNREFUSED)
		now.silent = errors.Is(err, context.DeadlineExceeded)
		p.latest.Store(&now)
		if now.ID != was.ID || now.State != was.State || now.Disk != was.Disk || now.gone != was.gone {
			m.signal()
		}
		if first {
			close(p.asked)
		}
		if now.ID == m.id {
			<-p.listed.Done()
		}
		select {
		case <-p.listed.Done():
			endRequests()
			return
		case <-time.After(pingInterval):
		}
	}
}

var errWrongSecret = errors.New("it has another secret")

func (m *Members) ping(p *peer) (pong, error) {
	ctx, cancel := context.WithTimeout(p.listed, pingTimeout)
	defer cancel()
	body, err := m.call(ctx, http.MethodGet, p.address, pingPath)
	if err != nil {
		return pong{}, err
	}
	defer body.Close()
	return readPong(body)
}

func readPong(body io.Reader) (answer pong, err error) {
	content, err := io.ReadAll(io.LimitReader(body, 1024))
	if err == nil {
		err = json.Unmarshal(content, &answer)
	}
	if err == nil && (!validName.MatchString(answer.ID) || answer.Disk != "" && !validName.MatchString(answer.Disk)) {
		err = errors.New("it is not a replica")
	}
	return answer, err
}

// call asks a replica's own API, and returns the body of a good answer.
func (m *Members) call(ctx context.Context, method string, address netip.AddrPort, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address.String()+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := m.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusForbidden {
		return nil, errWrongSecret
	}
	return nil, fmt.Errorf("it answered %s", response.Status)
}
