package snmp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/replicas"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// patience is how long a poll waits for the engine, and then for the peers. Whatever comes later
	// serves the next poll.
	patience = 300 * time.Millisecond
	// syncEvery bounds the traffic that goes uncounted when a replica is killed.
	syncEvery       = 5 * time.Second
	exchangeTimeout = 2 * time.Second

	maxReport = 256 << 10
)

// Peers are the other replicas, and the way to send them requests that they trust.
type Peers interface {
	Others() []netip.AddrPort
	http.RoundTripper
}

// Replicas makes one cache of all replicas. Each sends its ledger to the others before it answers a
// poll, so a number that a poller has seen survives the replica that gave it.
type Replicas struct {
	id       string
	snapshot func(context.Context) snapshot.Snapshot
	source   Peers
	client   *http.Client
	// overtaken is set when another replica asks for counters, which it may be about to show to a poller.
	overtaken atomic.Bool
	// round lets one round of exchanges run at a time, so that a poll does not join an older one.
	round sync.Mutex

	mu     sync.Mutex
	ledger ledger
	peers  map[netip.AddrPort]*peer
}

type peer struct {
	// busy is set during an exchange, and closed once that has ended or outlasted patience.
	busy <-chan struct{}
	// usage is nil unless the last exchange worked.
	usage *usage
}

// report is what two replicas send each other.
type report struct {
	Ledger ledger `json:"ledger"`
	Usage  usage  `json:"usage"`
}

// NewReplicas starts the totals of a cache. With nil for peers it has one replica.
func NewReplicas(read func(context.Context) snapshot.Snapshot, peers Peers) *Replicas {
	return &Replicas{
		id:       rand.Text(),
		snapshot: read,
		source:   peers,
		client:   &http.Client{Timeout: exchangeTimeout, Transport: peers},
		ledger:   ledger{Started: time.Now().UnixMilli(), Entries: map[string]entry{}},
	}
}

// run keeps the replicas in step until ctx ends, and then hands over the last counters.
func (r *Replicas) run(ctx context.Context) {
	if r.source == nil {
		return
	}
	for ticks := time.Tick(syncEvery); ctx.Err() == nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
		r.totals(context.WithoutCancel(ctx))
	}
}

// observe enters this replica's present counters in the ledger.
func (r *Replicas) observe(ctx context.Context) (snapshot.Snapshot, *report) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := r.snapshot(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledger.record(r.id, entry{Time: s.Time.UnixMilli(), Counters: countersOf(&s)})
	return s, &report{Ledger: r.ledger.clone(), Usage: usageOf(&s)}
}

// totals exchanges ledgers with the peers, and sums the counters of all replicas and the usage of the living.
func (r *Replicas) totals(ctx context.Context) *totals {
	r.round.Lock()
	defer r.round.Unlock()
	s, own := r.observe(ctx)
	if r.source != nil {
		for _, done := range r.startExchanges(context.WithoutCancel(ctx), r.source.Others(), own) {
			<-done
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	t := &totals{
		name: s.Name, site: s.Site, software: s.Engine.Name, version: s.Engine.Version,
		uptime:   time.Since(time.UnixMilli(r.ledger.Started)),
		counters: r.ledger.sum(),
		usage:    own.Usage,
	}
	for _, p := range r.peers {
		if p.usage != nil {
			t.add(p.usage)
		}
	}
	return t
}

// startExchanges returns a channel for each exchange that is under way.
func (r *Replicas) startExchanges(ctx context.Context, addresses []netip.AddrPort, own *report) (exchanges []<-chan struct{}) {
	body, _ := json.Marshal(own) // Strings and finite numbers always encode.
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.peers
	r.peers = map[netip.AddrPort]*peer{}
	for _, address := range addresses {
		p := known[address]
		if p == nil {
			p = &peer{}
		}
		if p.busy == nil {
			wait, done := context.WithTimeout(ctx, patience)
			p.busy = wait.Done()
			go func() {
				defer done()
				r.exchange(ctx, address, p, body)
			}()
		}
		r.peers[address], exchanges = p, append(exchanges, p.busy)
	}
	return exchanges
}

func (r *Replicas) exchange(ctx context.Context, address netip.AddrPort, p *peer, body []byte) {
	theirs, err := r.post(ctx, address, body)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		slog.Debug("a replica gave no counters", "peer", address, "error", err)
		*p = peer{}
		return
	}
	r.ledger.merge(&theirs.Ledger)
	*p = peer{usage: new(theirs.Usage)}
}

func (r *Replicas) post(ctx context.Context, address netip.AddrPort, body []byte) (*report, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address.String()+replicas.CountersPath, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Merging twice does no harm, so net/http may repeat it when a kept connection turns out closed.
	request.Header["Idempotency-Key"] = nil
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	return readReport(response.Body)
}

func readReport(body io.Reader) (*report, error) {
	var theirs report
	if err := json.NewDecoder(io.LimitReader(body, maxReport)).Decode(&theirs); err != nil {
		return nil, err
	}
	return &theirs, nil
}

// ServeHTTP answers another replica's exchange. The caller must have checked that it is one.
func (r *Replicas) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	theirs, err := readReport(request.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.overtaken.Store(true)
	r.mu.Lock()
	r.ledger.merge(&theirs.Ledger)
	r.mu.Unlock()
	_, own := r.observe(request.Context())
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(own) // The caller has gone, and will ask again.
}
