package snmp

import (
	"encoding/asn1"
	"math"
	"slices"
	"time"

	"github.com/gosnmp/gosnmp"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

type oid = asn1.ObjectIdentifier

// squid is the root of SQUID-MIB.
var squid = oid{1, 3, 6, 1, 4, 1, 3495, 1}

type value struct {
	kind   gosnmp.Asn1BER
	number uint64
	text   string
}

func text(s string) value      { return value{kind: gosnmp.OctetString, text: s} }
func integer(n uint64) value   { return value{kind: gosnmp.Integer, number: min(n, math.MaxInt32)} }
func gauge32(n uint64) value   { return value{kind: gosnmp.Gauge32, number: min(n, math.MaxUint32)} }
func counter32(n uint64) value { return value{kind: gosnmp.Counter32, number: n & math.MaxUint32} }

// countingInteger is a count that the MIB declares as an INTEGER. It wraps before it turns negative.
func countingInteger(n uint64) value { return integer(n & math.MaxInt32) }

func ticks(d time.Duration) value {
	return value{kind: gosnmp.TimeTicks, number: uint64(max(d, 0)/(10*time.Millisecond)) & math.MaxUint32}
}

func percent(share float64) value        { return integer(uint64(math.Round(100 * share))) }
func milliseconds(d time.Duration) value { return integer(uint64(d.Milliseconds())) }

type variable struct {
	name  oid
	value value
}

// tree is sorted by name.
type tree []variable

// newTree lays totals out as Squid does. A plain 0 stands for what only Squid has: water marks, ICP,
// and caches of DNS answers. Its table of clients is left out.
func newTree(t *totals) tree {
	const kb, mb = 1 << 10, 1 << 20
	c, g := &t.counters, &t.Gauges
	var all tree
	scalar := func(v value, suffix ...int) {
		all = append(all, variable{slices.Concat(squid, suffix, oid{0}), v})
	}

	scalar(integer(g[storeUsed]/kb), 1, 1) // cacheSysVMsize
	scalar(integer(g[diskUsed]/kb), 1, 2)  // cacheSysStorage
	scalar(ticks(t.uptime), 1, 3)          // cacheUptime

	scalar(text(t.site), 2, 1)                // cacheAdmin
	scalar(text(t.software), 2, 2)            // cacheSoftware
	scalar(text(t.version), 2, 3)             // cacheVersionId
	scalar(text(""), 2, 4)                    // cacheLoggingFacility
	scalar(integer(g[storeSize]/mb), 2, 5, 1) // cacheMemMaxSize
	scalar(integer(g[diskSize]/mb), 2, 5, 2)  // cacheSwapMaxSize
	scalar(integer(0), 2, 5, 3)               // cacheSwapHighWM
	scalar(integer(0), 2, 5, 4)               // cacheSwapLowWM
	scalar(text(t.name), 2, 6)                // cacheUniqName

	scalar(counter32(c[pageFaults]), 3, 1, 1)                 // cacheSysPageFaults
	scalar(counter32(c[diskReads]), 3, 1, 2)                  // cacheSysNumReads
	scalar(integer(g[memory]/kb), 3, 1, 3)                    // cacheMemUsage
	scalar(countingInteger(c[cpuMilliseconds]/1000), 3, 1, 4) // cacheCpuTime
	scalar(percent(t.Windows[1].Cores), 3, 1, 5)              // cacheCpuUsage, over MRTG's five minutes
	scalar(integer(g[peakMemory]/kb), 3, 1, 6)                // cacheMaxResSize
	scalar(gauge32(g[objects]), 3, 1, 7)                      // cacheNumObjCount
	scalar(ticks(0), 3, 1, 8)                                 // cacheCurrentLRUExpiration
	scalar(gauge32(0), 3, 1, 9)                               // cacheCurrentUnlinkRequests
	scalar(gauge32(g[freeDescriptors]), 3, 1, 10)             // cacheCurrentUnusedFDescrCnt
	scalar(gauge32(0), 3, 1, 11)                              // cacheCurrentResFileDescrCnt
	scalar(gauge32(g[descriptors]), 3, 1, 12)                 // cacheCurrentFileDescrCnt
	scalar(gauge32(g[peakDescriptors]), 3, 1, 13)             // cacheCurrentFileDescrMax

	scalar(counter32(c[requests]), 3, 2, 1, 1)          // cacheProtoClientHttpRequests
	scalar(counter32(c[hits]), 3, 2, 1, 2)              // cacheHttpHits
	scalar(counter32(c[clientErrors]), 3, 2, 1, 3)      // cacheHttpErrors
	scalar(counter32(c[clientBytesIn]/kb), 3, 2, 1, 4)  // cacheHttpInKb
	scalar(counter32(c[clientBytesOut]/kb), 3, 2, 1, 5) // cacheHttpOutKb
	for icp := 6; icp <= 9; icp++ {
		scalar(counter32(0), 3, 2, 1, icp)
	}
	scalar(countingInteger(c[originRequests]), 3, 2, 1, 10) // cacheServerRequests
	scalar(countingInteger(c[originErrors]), 3, 2, 1, 11)   // cacheServerErrors
	scalar(counter32(c[originBytesIn]/kb), 3, 2, 1, 12)     // cacheServerInKb
	scalar(counter32(c[originBytesOut]/kb), 3, 2, 1, 13)    // cacheServerOutKb
	scalar(gauge32(g[diskUsed]/kb), 3, 2, 1, 14)            // cacheCurrentSwapSize
	scalar(gauge32(g[connections]), 3, 2, 1, 15)            // cacheClients

	for i, minutes := range snapshot.WindowMinutes {
		for column, v := range medianRow(minutes, t.Windows[i].Traffic) {
			all = append(all, variable{slices.Concat(squid, oid{3, 2, 2, 1, column + 1, minutes}), v})
		}
	}

	// cacheIpCache, cacheFqdnCache and cacheDns
	count, level := counter32(0), gauge32(0)
	for group, fields := range [][]value{
		{level, count, count, level, count, count, count, count},
		{level, count, count, level, count, count, count},
		{count, count, count},
	} {
		for field, v := range fields {
			scalar(v, 4, group+1, field+1)
		}
	}

	slices.SortFunc(all, func(a, b variable) int { return slices.Compare(a.name, b.name) })
	return all
}

func medianRow(minutes int, t snapshot.Traffic) []value {
	return []value{
		integer(uint64(minutes)),              // cacheMedianTime
		milliseconds(t.MedianTime()),          // cacheHttpAllSvcTime
		milliseconds(t.Fetches.Quantile(0.5)), // cacheHttpMissSvcTime
		integer(0), integer(0),                // cacheHttpNmSvcTime, cacheHttpHitSvcTime: hits are not timed
		integer(0), integer(0), integer(0), // ICP and DNS
		percent(t.HitRatio()),                       // cacheRequestHitRatio
		percent(t.ByteHitRatio()),                   // cacheRequestByteRatio
		milliseconds(t.Revalidations.Quantile(0.5)), // cacheHttpNhSvcTime
	}
}

func (t tree) search(name oid) (int, bool) {
	return slices.BinarySearchFunc(t, name, func(v variable, name oid) int { return slices.Compare(v.name, name) })
}

// get also takes a scalar's name without its ".0", as MRTG sends it, and echoes the name as it came.
func (t tree) get(name oid) variable {
	for _, candidate := range []oid{name, slices.Concat(name, oid{0})} {
		if i, found := t.search(candidate); found {
			return variable{name, t[i].value}
		}
	}
	return variable{name, value{kind: gosnmp.NoSuchObject}}
}

func (t tree) next(name oid) variable {
	i, found := t.search(name)
	if found {
		i++
	}
	if i == len(t) {
		return variable{name, value{kind: gosnmp.EndOfMibView}}
	}
	return t[i]
}
