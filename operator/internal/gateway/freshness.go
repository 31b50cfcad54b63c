package gateway

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxDeltaSeconds replaces larger values of max-age and Age (RFC 9111, section 1.2.2).
const maxDeltaSeconds = 1 << 32

// freshness is a response's state when it arrives (RFC 9111, section 4.2).
type freshness struct {
	age time.Duration
	// ttl is the remaining time, and 0 if the response is stale.
	ttl time.Duration
}

// computeFreshness uses no heuristic. Varnish's own calculation ignores CDN-Cache-Control and, with
// Expires, the Age header. hasExpiry is false if the response states no expiry, valid or not.
func computeFreshness(response http.Header, requestTime, responseTime time.Time) (fresh freshness, hasExpiry bool) {
	date, hasDate := parseDate(response.Get("Date"))
	if !hasDate {
		date = responseTime
	}
	// Measured from requestTime, so that an origin which is slower than its max-age is still cached.
	age := max(requestTime.Sub(date).Truncate(time.Second), 0)
	firstAge, _, _ := strings.Cut(response.Get("Age"), ",")
	if upstreamAge := parseDeltaSeconds(strings.TrimSpace(firstAge)); upstreamAge > 0 {
		age = max(age, upstreamAge+responseTime.Sub(requestTime))
	}

	control, targeted := selectDirectives(response)
	for _, name := range []string{"s-maxage", "max-age"} {
		if control.hasAny(name) {
			return freshness{age, max(getShortestDuration(control[name])-age, 0)}, true
		}
	}
	if targeted || response["Expires"] == nil {
		return freshness{age: age}, false
	}
	// Several Expires lines are invalid, as is their concatenation.
	expires, isValid := parseDate(strings.Join(response["Expires"], ","))
	if !isValid || !expires.After(date) {
		return freshness{age: age}, true
	}
	ttl := min(expires.Sub(date)-age, expires.Sub(responseTime), maxDeltaSeconds*time.Second)
	return freshness{age, max(ttl, 0)}, true
}

func getShortestDuration(arguments []string) time.Duration {
	shortest := maxDeltaSeconds * time.Second
	for _, argument := range arguments {
		shortest = min(shortest, parseDeltaSeconds(strings.Trim(argument, `"`)))
	}
	return shortest
}

// parseDeltaSeconds returns 0 for text that is not a non-negative integer.
func parseDeltaSeconds(text string) time.Duration {
	seconds, err := strconv.ParseUint(text, 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0
	}
	return time.Duration(min(seconds, maxDeltaSeconds)) * time.Second
}

// parseDate is stricter than http.ParseTime, which accepts any time zone and irregular padding.
func parseDate(text string) (date time.Time, valid bool) {
	for _, layout := range []string{http.TimeFormat, "Monday, 02-Jan-06 15:04:05 GMT", time.ANSIC} {
		if date, err := time.Parse(layout, strings.ToUpper(text)); err == nil && strings.EqualFold(date.Format(layout), text) {
			return date, true
		}
	}
	return time.Time{}, false
}

// formatVCLDuration writes a duration for std.duration.
func formatVCLDuration(duration time.Duration) string {
	return strconv.FormatFloat(duration.Seconds(), 'f', 3, 64) + "s"
}
