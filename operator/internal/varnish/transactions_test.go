package varnish

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const sampleLog = `
         2 VCL_Log        c cp internal
         2 VCL_Log        c cp miss  200
         2 ReqAcct        c 50 0 50 100 0 100
         3 VCL_Log        c cp hit query 200
         3 VCL_Log        c cp:client 192.0.2.1 GET HTTP/1.0
         3 VCL_Log        c cp:agent a  b
         4 VCL_Log        c cp pass external
         4 PipeAcct       c 80 120 0 5000
         3 VCL_Log        c a snippet's own line
         3 RespStatus     c 206
         3 Timestamp      c Resp: 1000.500000 0.500000 0.100000
         3 ReqAcct        c 70 0 70 200 10 210
         5 VCL_Log        c cp refused client 403
         5 ReqAcct        c 60 0 60 90 40 130
         6 ReqAcct        c 9 0 9 28 0 28
         7 ReqAcct        c 0 0 0 0 0 0
         8 ReqAcct        c 70 0 70 200 0 200
`

func TestRecordsBecomeOneTransactionForEachClientRequest(t *testing.T) {
	var got []engine.Transaction
	log := transactionLog{usual: plan.CVMFS, record: func(transaction engine.Transaction) { got = append(got, transaction) }}
	log.read(strings.NewReader(sampleLog))
	want := []engine.Transaction{
		{ID: 2, Service: plan.CVMFS, Result: internalResult, Status: 200, BytesIn: 50, BytesOut: 100},
		{ID: 4, Service: plan.CVMFS, Result: engine.Pass, BytesIn: 80, BytesOut: 5000},
		{ID: 3, Service: plan.Frontier, Result: engine.Hit, Status: 206, BytesIn: 70, BytesOut: 210, Detail: &engine.Detail{
			Start: time.Unix(1000, 0), Duration: 500 * time.Millisecond, Client: "192.0.2.1", Method: "GET", Protocol: "HTTP/1.0", UserAgent: "a  b",
		}},
		{ID: 5, Result: engine.RefusedClient, Status: 403, BytesIn: 60, BytesOut: 130},
		{ID: 6, Result: engine.RefusedRequest, Status: 400, BytesIn: 9, BytesOut: 28},
		{ID: 8, Service: plan.CVMFS, Result: engine.Hit, Status: 200, BytesIn: 70, BytesOut: 200},
	}
	if diff := cmp.Diff(want, got); diff != "" || !log.attached.Load() {
		t.Error(diff)
	}
}

func FuzzNoRecordMakesMoreThanOneTransaction(f *testing.F) {
	f.Add(sampleLog)
	f.Add("1 VCL_Log c cp+ storage.cvmfs 2000000 /a\n2 VCL_Log c cp- 1\n")
	f.Add("1 VCL_Log c cp:client\n1 Timestamp c Resp: 1e400 -1\n1 ReqAcct c\n")
	f.Fuzz(func(t *testing.T, text string) {
		count := 0
		log := transactionLog{stores: newAdmission(nil, plan.Sizing{CVMFS: plan.MiB}, nil), record: func(engine.Transaction) { count++ }}
		log.read(strings.NewReader(text))
		if count > strings.Count(text, "Acct") || len(log.unfinished) > maxUnfinished {
			t.Errorf("%d transactions, and %d unfinished", count, len(log.unfinished))
		}
	})
}
