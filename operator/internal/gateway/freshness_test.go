package gateway

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

// parseHeader reads lines separated by "|".
func parseHeader(text string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(text, "|") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func TestComputeFreshness(t *testing.T) {
	const expires = "Expires: Tue, 01 Jan 2030 12:01:00 GMT"
	for header, expectedSeconds := range map[string]int64{
		"Cache-Control: max-age=60":                                     60,
		`Cache-Control: MAX-AGE="060"`:                                  60,
		"Cache-Control: max-age=60|Cache-Control: s-maxage=5":           5,
		"Cache-Control: max-age=60, max-age=5":                          5,
		`Cache-Control: x="a\", max-age=1, b", max-age=60`:              60,
		"Cache-Control: max-age=99999999999999999999999":                maxDeltaSeconds,
		"Cache-Control: max-age=-1|" + expires:                          0,
		"Cache-Control: max-age=60|Age: 20, 0":                          40,
		"Cache-Control: max-age=60|Age: -20":                            60,
		"Cache-Control: max-age=60|Age: 99999999999999999999999":        0,
		"Cache-Control: max-age=60|Date: Tue, 01 Jan 2030 11:59:15 GMT": 15,
		"Cache-Control: max-age=60|Date: Tue, 01 Jan 2030 13:00:00 GMT": 60,

		expires:                 60,
		expires + "|Age: 50":    10,
		expires + "|" + expires: 0,
		expires + "|Date: Tue, 01 Jan 2030 12:00:50 GMT":         10,
		expires + "|Date: Tue, 01 Jan 2030 12:00:50 GMT|Age: 11": 0,
		expires + "|Date: Tue, 01 Jan 2030 11:00:00 GMT":         60,
		"Expires: Tuesday, 01-Jan-30 12:01:00 GMT":               60,
		"Expires: Tue Jan  1 12:01:00 2030":                      60,
		"Expires: Tuesday, 01-Jan-30 12:01:00 CET":               0,
		"Expires: Mon, 01 Jan 0001 00:00:00 GMT|Age: 5":          0,
		"Expires: Fri, 31 Dec 9999 23:59:59 GMT":                 maxDeltaSeconds,
		"Expires: 0":                                             0,

		"CDN-Cache-Control: max-age=5|Cache-Control: s-maxage=60":        5,
		"CDN-Cache-Control: a=(1 b);c, max-age=5;d=?1|" + expires:        5,
		"CDN-Cache-Control: must-revalidate|" + expires:                  0,
		"CDN-Cache-Control: max-age=600, &|Cache-Control: max-age=60":    60,
		`CDN-Cache-Control: max-age="600"|Cache-Control: max-age=60`:     60,
		"CDN-Cache-Control: max-age=60|Cache-Control: max-age=5|Age: 10": 50,
	} {
		if fresh, _ := computeFreshness(parseHeader(header), noon, noon); fresh.ttl != time.Duration(expectedSeconds)*time.Second {
			t.Errorf("%s: TTL is %v, expected %d s", header, fresh.ttl, expectedSeconds)
		}
	}
}

func TestResponseDelayAddsOnlyToUpstreamAge(t *testing.T) {
	for header, expectedAge := range map[string]time.Duration{
		"Cache-Control: max-age=1|Date: Tue, 01 Jan 2030 12:00:00 GMT": 0,
		"Cache-Control: max-age=60|Age: 10":                            13 * time.Second,
	} {
		if fresh, _ := computeFreshness(parseHeader(header), noon, noon.Add(3*time.Second)); fresh.age != expectedAge {
			t.Errorf("%s: age is %v, expected %v", header, fresh.age, expectedAge)
		}
	}
}

func FuzzFreshnessIsBoundedAndNoStoreIsHonoured(f *testing.F) {
	f.Add("max-age=60, public", "max-age=5;a=(1)", "Fri, 31 Dec 9999 23:59:59 GMT", "Mon, 01 Jan 0001 00:00:00 GMT", "7")
	f.Add(`x="`, "", "0", "", "99999999999999999999")
	f.Fuzz(func(t *testing.T, control, cdnControl, expires, date, age string) {
		header := http.Header{"Cache-Control": {control}, headerCDNCacheControl: {cdnControl}, "Expires": {expires}, "Date": {date}, "Age": {age}}
		if fresh, _ := computeFreshness(header, noon, noon); fresh.age < 0 || fresh.ttl < 0 || fresh.ttl > maxDeltaSeconds*time.Second {
			t.Errorf("out of bounds: %+v", fresh)
		}
		header.Add(headerCDNCacheControl, "no-store")
		if isStorable(http.Header{}, header, false) {
			t.Error("storable despite CDN-Cache-Control: no-store")
		}
	})
}
