package squid

import (
	"net/netip"

	"go4.org/netipx"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

// misread are the addresses that Squid does not read as written. It keeps IPv4 inside IPv6, and gives
// the first and the last address of each family meanings of their own.
var misread = []string{"0.0.0.0/32", "255.255.255.255/32", "::/128", "::ffff:0:0/96", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff/128"}

// allowedRanges lists what a list allows as ranges that do not touch. Squid's lists have no
// exceptions, and it mishandles entries that overlap.
func allowedRanges(list acl.List) []string {
	var allowed netipx.IPSetBuilder
	allowed.AddSet(acl.MergeAllowed(list))
	for _, prefix := range misread {
		allowed.RemovePrefix(netip.MustParsePrefix(prefix))
	}
	// Only an invalid prefix makes an error, and a list has none.
	set, _ := allowed.IPSet()
	var ranges []string
	for _, span := range set.Ranges() {
		if span.From() == span.To() {
			ranges = append(ranges, span.From().String())
		} else {
			ranges = append(ranges, span.String())
		}
	}
	return ranges
}
