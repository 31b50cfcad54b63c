package squid

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func readLog(text string) (transactions []engine.Transaction) {
	sizing := plan.Sizing{CVMFS: plan.MiB}
	log := transactionLog{index: newIndex(sizing), transit: newTransit(sizing), record: func(t engine.Transaction) { transactions = append(transactions, t) }}
	log.read(strings.NewReader(text))
	return transactions
}

const sampleLog = `c - 1 200 100 700 - /cvmfs/a.org/.cvmfspublished
d 1798894956.021 5 10.0.0.1 GET 1.0 db.test:8000 a%20%22user%22 - - cut%2
c miss 2 502 148 290 - /atlr/Frontier/type=a&p1=%20
c - 3 0 0 0 - -
c client 4 403 50 60 - /
c - 5 400 20 3000 - -
c bypass 6 200 80 90 far.test /a.crl
`

func TestLogLinesBecomeTransactions(t *testing.T) {
	want := []engine.Transaction{
		{ID: 1, Service: plan.CVMFS, Result: engine.Hit, Status: 200, BytesIn: 100, BytesOut: 700},
		{ID: 2, Service: plan.Frontier, Result: engine.Miss, Status: 502, BytesIn: 148, BytesOut: 290, Detail: &engine.Detail{
			Start: time.UnixMilli(1798894956016), Duration: 5 * time.Millisecond, Client: "10.0.0.1", Method: "GET", Protocol: "HTTP/1.0",
			Host: "db.test:8000", URI: "/atlr/Frontier/type=a&p1=%20", FrontierID: `a "user"`, UserAgent: "cut",
		}},
		{ID: 4, Result: engine.RefusedClient, Status: 403, BytesIn: 50, BytesOut: 60},
		{ID: 5, Result: engine.RefusedRequest, Status: 400, BytesIn: 20, BytesOut: 3000},
		{ID: 6, Service: plan.HTTP, Result: engine.Pass, Status: 200, BytesIn: 80, BytesOut: 90},
	}
	if diff := cmp.Diff(want, readLog(sampleLog)); diff != "" {
		t.Error(diff)
	}
}

func FuzzNoLineMakesMoreThanOneTransaction(f *testing.F) {
	f.Add(sampleLog)
	f.Add("c \nd \nc - -")
	f.Fuzz(func(t *testing.T, text string) {
		if got := len(readLog(text)); got > strings.Count(text, "\n")+1 {
			t.Errorf("%d transactions", got)
		}
	})
}
