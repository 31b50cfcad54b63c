package snmp

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gosnmp/gosnmp"
)

const (
	root        = ".1.3.6.1.4.1.3495.1"
	requestsOID = root + ".3.2.1.1"
)

func packet(t testing.TB, p gosnmp.SnmpPacket, names ...string) []byte {
	t.Helper()
	for _, name := range names {
		p.Variables = append(p.Variables, gosnmp.SnmpPDU{Name: name, Type: gosnmp.Null})
	}
	if p.Community == "" {
		p.Community = "public"
	}
	encoded, err := p.MarshalMsg()
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func decode(t testing.TB, reply []byte) *gosnmp.SnmpPacket {
	t.Helper()
	if len(reply) > maxMessage {
		t.Fatalf("the reply has %d bytes", len(reply))
	}
	p, err := new(gosnmp.GoSNMP).SnmpDecodePacket(reply)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func ask(t *testing.T, values totals, p gosnmp.SnmpPacket, names ...string) *gosnmp.SnmpPacket {
	t.Helper()
	return decode(t, parse(packet(t, p, names...)).answer(newTree(&values)))
}

var get = gosnmp.SnmpPacket{Version: gosnmp.Version2c, PDUType: gosnmp.GetRequest}

func TestCountersWrapAndGaugesStopAtTheirLimit(t *testing.T) {
	values := totals{counters: counters{requests: 1<<32 + 5, hits: 1<<32 - 1, clientBytesOut: 1<<42 + 7<<10, originRequests: 1<<31 + 9}}
	values.Gauges[objects], values.Gauges[storeUsed] = 1<<40, 1<<50
	for suffix, want := range map[string]int64{
		".3.2.1.1": 5, ".3.2.1.2": math.MaxUint32, ".3.2.1.5": 7, ".3.2.1.10": 9, ".3.1.7": math.MaxUint32, ".1.1": math.MaxInt32,
	} {
		if got := gosnmp.ToBigInt(ask(t, values, get, root+suffix).Variables[0].Value).Int64(); got != want {
			t.Errorf("%s is %d, want %d", suffix, got, want)
		}
	}
}

func TestAMissingVariableFailsTheRequestInV1AndOnlyItselfInV2c(t *testing.T) {
	names := []string{requestsOID, root + ".3.2.2.1.2.5.0"}
	v1 := ask(t, totals{}, gosnmp.SnmpPacket{PDUType: gosnmp.GetRequest}, names...)
	if v1.Error != gosnmp.NoSuchName || v1.ErrorIndex != 2 || v1.Variables[0].Type != gosnmp.Null {
		t.Errorf("v1: %+v", v1)
	}
	v2 := ask(t, totals{}, get, names...)
	if v2.Error != gosnmp.NoError || v2.Variables[0].Name != requestsOID || v2.Variables[1].Type != gosnmp.NoSuchObject {
		t.Errorf("v2c: %+v", v2)
	}
}

func TestBulkTakesNonRepeatersOnceAndStopsAtTheEnd(t *testing.T) {
	bulk := gosnmp.SnmpPacket{Version: gosnmp.Version2c, PDUType: gosnmp.GetBulkRequest, NonRepeaters: 1, MaxRepetitions: 50}
	var got []string
	reply := ask(t, totals{}, bulk, ".1.3", root+".4.3.1.0")
	for _, v := range reply.Variables {
		got = append(got, v.Name[len(root):])
	}
	if want := []string{".1.1.0", ".4.3.2.0", ".4.3.3.0", ".4.3.3.0"}; !slices.Equal(got, want) || reply.Variables[3].Type != gosnmp.EndOfMibView {
		t.Errorf("got %v, want %v and the end", got, want)
	}
}

func TestRepliesAreCapped(t *testing.T) {
	bulk := gosnmp.SnmpPacket{Version: gosnmp.Version2c, PDUType: gosnmp.GetBulkRequest, MaxRepetitions: math.MaxInt32}
	if reply := ask(t, totals{}, bulk, ".1.3", ".1.3"); reply.Error != gosnmp.NoError || len(reply.Variables) < 50 {
		t.Errorf("GETBULK: %v with %d variables", reply.Error, len(reply.Variables))
	}
	if reply := ask(t, totals{}, get, slices.Repeat([]string{requestsOID}, 100)...); reply.Error != gosnmp.TooBig {
		t.Errorf("GET: %v", reply.Error)
	}
}

func TestANegativeRequestIDComesBackAsItWent(t *testing.T) {
	p := get
	p.RequestID = 0x11223344
	negative := []byte{0x02, 4, 0x91, 0x22, 0x33, 0x44}
	request := bytes.Replace(packet(t, p, requestsOID), []byte{0x02, 4, 0x11, 0x22, 0x33, 0x44}, negative, 1)
	if reply := parse(request).answer(newTree(&totals{})); !bytes.Contains(reply, negative) {
		t.Errorf("the reply is %x", reply)
	}
}

func TestOnlyWholeReadsOfV1AndV2cAreParsed(t *testing.T) {
	good := packet(t, get, requestsOID)
	bad := [][]byte{
		append(slices.Clone(good), 0),
		packet(t, gosnmp.SnmpPacket{Version: gosnmp.Version2c, PDUType: gosnmp.SetRequest}, requestsOID),
		packet(t, gosnmp.SnmpPacket{Version: gosnmp.Version2c, PDUType: gosnmp.GetResponse}, requestsOID),
		packet(t, gosnmp.SnmpPacket{Version: gosnmp.Version1, PDUType: gosnmp.GetBulkRequest}, requestsOID),
		packet(t, gosnmp.SnmpPacket{Version: 2, PDUType: gosnmp.GetRequest}, requestsOID),
	}
	for length := range good {
		bad = append(bad, good[:length])
	}
	for _, p := range bad {
		if parse(p) != nil {
			t.Errorf("%x was parsed", p)
		}
	}
}

func samples(t testing.TB) (packets [][]byte) {
	t.Helper()
	for _, kind := range []gosnmp.PDUType{gosnmp.GetRequest, gosnmp.GetNextRequest, gosnmp.GetBulkRequest} {
		for _, version := range []gosnmp.SnmpVersion{gosnmp.Version1, gosnmp.Version2c} {
			packets = append(packets, packet(t, gosnmp.SnmpPacket{Version: version, PDUType: kind, MaxRepetitions: 40}, requestsOID, ".1.3"))
		}
	}
	return packets
}

func expectSilenceOrACappedResponse(t *testing.T, whole tree, p []byte) {
	t.Helper()
	request := parse(p)
	if request == nil || len(request.Community) > maxCommunity {
		return
	}
	if reply := request.answer(whole); reply != nil {
		if got := decode(t, reply); got.PDUType != gosnmp.GetResponse || got.RequestID != request.RequestID {
			t.Errorf("%x got %x", p, reply)
		}
	}
}

func TestDamagedPacketsGetSilenceOrACappedResponse(t *testing.T) {
	whole, random := newTree(&totals{}), rand.New(rand.NewPCG(5, 6))
	for _, sample := range samples(t) {
		for range 2000 {
			damaged := slices.Clone(sample)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(damaged))] = byte(random.UintN(256))
			}
			expectSilenceOrACappedResponse(t, whole, damaged)
		}
	}
}

func FuzzPacket(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample)
	}
	whole := newTree(&totals{})
	f.Fuzz(func(t *testing.T, p []byte) { expectSilenceOrACappedResponse(t, whole, p) })
}
