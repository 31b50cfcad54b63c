package frontier

import (
	"bytes"
	"crypto/md5"
	"strconv"
	"time"
)

// Trailer reads an answer's body, written to it in any pieces, for what the servlet can say only
// after the headers have gone. It keeps a few kilobytes, however long the body is, which
// encoding/xml would not. The zero value is ready.
type Trailer struct {
	// Failed is set by a payload's error or a global one.
	Failed bool
	// Damaged is set by a payload that does not match its MD5. Clients would not ask for it anew
	// until it was five minutes old.
	Damaged bool
	// Capped is set once a payload has a max_age, and MaxAge is the least of them.
	Capped bool
	MaxAge time.Duration

	begun, opened, closed     bool
	state                     state
	quote                     byte
	element, attribute, value word
	// data is that of the latest payload, and inData says that the text is part of it.
	data   *checksum
	inData bool
}

type state int

const (
	inText state = iota
	inElementName
	inTag
	inValue
)

// word is the start of a name or a value. Those that matter are shorter.
type word struct {
	text [2*md5.Size + 1]byte
	size int
}

func (w *word) add(c byte) {
	if w.size < len(w.text) {
		w.text[w.size] = c
		w.size++
	}
}

func (w *word) is(text string) bool { return string(w.text[:w.size]) == text }

// Truncated reports whether a body that ends here is cut short. One that is no XML document, such
// as the server's certificate, has no end to miss.
func (t *Trailer) Truncated() bool { return !t.begun || !t.closed && (t.opened || t.state != inText) }

// Write never fails.
func (t *Trailer) Write(body []byte) (int, error) {
	t.begun = t.begun || len(body) > 0
	for i := 0; i < len(body); i++ {
		if t.state != inText {
			t.step(body[i])
			continue
		}
		text, _, more := bytes.Cut(body[i:], []byte("<"))
		if t.inData {
			t.data.write(text)
		}
		if !more {
			break
		}
		i += len(text)
		t.state, t.element.size, t.attribute.size = inElementName, 0, 0
	}
	return len(body), nil
}

func (t *Trailer) step(c byte) {
	switch {
	case t.state == inValue && c == t.quote:
		t.endAttribute()
		t.state, t.attribute.size = inTag, 0
	case t.state == inValue:
		t.value.add(c)
	case c == '>' || c <= ' ' || c == '/' && t.element.size > 0:
		if t.state == inElementName {
			t.endElementName()
			t.state = inTag
		}
		if c == '>' {
			t.closed = t.closed || t.element.is("/frontier")
			t.state = inText
		}
	case t.state == inElementName:
		t.element.add(c)
	case c == '"' || c == '\'':
		t.state, t.quote, t.value.size = inValue, c, 0
	case c != '=':
		t.attribute.add(c)
	}
}

func (t *Trailer) endElementName() {
	t.opened = t.opened || t.element.is("?xml") || t.element.is("frontier")
	t.Failed = t.Failed || t.element.is("global_error")
	switch {
	case t.element.is("payload"):
		t.data = newChecksum()
	case t.element.is("data"):
		t.inData = t.data != nil
	case t.element.is("/data"):
		t.inData = false
	}
}

func (t *Trailer) endAttribute() {
	switch {
	case !t.element.is("quality"):
	case t.attribute.is("error"):
		t.Failed = t.Failed || !t.value.is("0")
	case t.attribute.is("md5") && t.data != nil:
		t.Damaged = t.Damaged || !t.value.is(t.data.sum())
	case t.attribute.is("max_age"):
		seconds, err := strconv.ParseUint(string(t.value.text[:t.value.size]), 10, 32)
		if age := time.Duration(seconds) * time.Second; err == nil && (!t.Capped || age < t.MaxAge) {
			t.Capped, t.MaxAge = true, age
		}
	}
}
