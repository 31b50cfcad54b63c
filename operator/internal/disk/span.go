package disk

import (
	"regexp"
	"strconv"
)

// span is the bytes of an object from one offset up to another.
type span struct{ from, to int64 }

func (s span) empty() bool { return s.from >= s.to }

var oneRange = regexp.MustCompile(`^bytes=(\d{0,18})-(\d{0,18})$`)

// requestedSpan reads a Range header. What is not one valid range asks for the whole, as RFC 9110
// allows. If-Range does not matter, since an object never changes.
func requestedSpan(header string, length int64) span {
	match := oneRange.FindStringSubmatch(header)
	if match == nil {
		return span{0, length}
	}
	first, noFirst := strconv.ParseInt(match[1], 10, 64)
	last, noLast := strconv.ParseInt(match[2], 10, 64)
	switch {
	case noFirst == nil && noLast != nil:
		return span{min(first, length), length}
	case noFirst != nil && noLast == nil:
		return span{max(length-last, 0), length}
	case noFirst == nil && first <= last:
		return span{min(first, length), min(last+1, length)}
	}
	return span{0, length}
}
