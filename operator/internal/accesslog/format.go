package accesslog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

type jsonLine struct {
	Time       string       `json:"time"`
	Client     string       `json:"client"`
	Method     string       `json:"method"`
	URL        string       `json:"url"`
	Protocol   string       `json:"protocol"`
	Status     int          `json:"status"`
	Service    plan.Service `json:"service,omitempty"`
	Result     string       `json:"result"`
	Reason     string       `json:"reason,omitempty"`
	BytesIn    uint64       `json:"bytesIn"`
	BytesOut   uint64       `json:"bytesOut"`
	Seconds    float64      `json:"seconds"`
	FrontierID string       `json:"frontierId,omitempty"`
	CVMFSInfo  string       `json:"cvmfsInfo,omitempty"`
	Referer    string       `json:"referer,omitempty"`
	UserAgent  string       `json:"userAgent,omitempty"`
}

func appendJSON(buf []byte, t engine.Transaction) []byte {
	d := t.Detail
	line := jsonLine{
		Time: d.Start.UTC().Format("2006-01-02T15:04:05.000Z"), Client: d.Client,
		Method: d.Method, URL: requestURL(d), Protocol: d.Protocol,
		Status: t.Status, Service: t.Service, Result: string(t.Result),
		BytesIn: t.BytesIn, BytesOut: t.BytesOut, Seconds: float64(d.Duration.Microseconds()) / 1e6,
		FrontierID: d.FrontierID, CVMFSInfo: d.CVMFSInfo, Referer: d.Referer, UserAgent: d.UserAgent,
	}
	if t.Result != engine.Hit && t.Result != engine.Miss && t.Result != engine.Pass {
		line.Result, line.Reason = "refused", string(t.Result)
	}
	out := bytes.NewBuffer(buf)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false) // Frontier's URLs are full of ampersands, and admins grep for them.
	_ = encoder.Encode(&line)    // Strings and finite numbers always encode.
	return out.Bytes()
}

// appendFrontierSquid writes:
//
//	client - - [time] "request" status bytes result:hierarchy ms "X-Frontier-Id cvmfs-info" "Referer" "User-Agent"
func appendFrontierSquid(buf []byte, t engine.Transaction) []byte {
	d := t.Detail
	buf = append(appendWord(buf, d.Client), " - - ["...)
	buf = append(d.Start.UTC().AppendFormat(buf, "02/Jan/2006:15:04:05.000 -0700"), `] "`...)
	buf = append(appendWord(buf, d.Method), ' ')
	buf = append(appendWord(buf, requestURL(d)), ' ')
	buf = append(appendWord(buf, d.Protocol), `" `...)
	buf = append(strconv.AppendInt(buf, int64(t.Status), 10), ' ')
	buf = append(strconv.AppendUint(buf, t.BytesOut, 10), ' ')
	buf = append(append(buf, squidResult(t.Result)...), ' ')
	buf = append(strconv.AppendInt(buf, d.Duration.Milliseconds(), 10), ` "`...)
	buf = append(appendQuoted(buf, d.FrontierID), ' ')
	buf = append(appendQuoted(buf, d.CVMFSInfo), `" "`...)
	buf = append(appendQuoted(buf, d.Referer), `" "`...)
	return append(appendQuoted(buf, d.UserAgent), "\"\n"...)
}

func squidResult(result engine.Result) string {
	switch result {
	case engine.Hit:
		return "TCP_MEM_HIT:HIER_NONE"
	case engine.Miss, engine.Pass:
		return "TCP_MISS:HIER_DIRECT"
	case engine.RefusedClient, engine.RefusedMethod, engine.RefusedPath, engine.RefusedToken:
		return "TCP_DENIED:HIER_NONE"
	default:
		return "NONE_NONE:HIER_NONE"
	}
}

// requestURL is absolute, as in Squid's log, whichever form the client used.
func requestURL(d *engine.Detail) string {
	if d.Host == "" || !strings.HasPrefix(d.URI, "/") {
		return d.URI
	}
	return "http://" + d.Host + d.URI
}

const hexDigits = "0123456789ABCDEF"

// appendWord percent-encodes what would end a field that spaces delimit.
func appendWord(buf []byte, text string) []byte {
	for _, c := range []byte(cmp.Or(text, "-")) {
		if c <= ' ' || c > '~' || c == '"' || c == '\\' {
			buf = append(buf, '%', hexDigits[c>>4], hexDigits[c&15])
		} else {
			buf = append(buf, c)
		}
	}
	return buf
}

// appendQuoted escapes what would end a field in quotes, or steer a terminal.
func appendQuoted(buf []byte, text string) []byte {
	for _, c := range []byte(cmp.Or(text, "-")) {
		switch {
		case c == '"' || c == '\\':
			buf = append(buf, '\\', c)
		case c < ' ' || c > '~':
			buf = append(buf, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		default:
			buf = append(buf, c)
		}
	}
	return buf
}
