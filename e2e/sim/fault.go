package sim

import (
	"net/http"
	"time"
)

// Fault answers in place of the healthy origin, which it may call.
type Fault func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc)

// Hang takes requests and never answers.
func Hang() Fault { return Hold(nil) }

// Hold answers once release is closed.
func Hold(release <-chan struct{}) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		await(r, release)
		healthy(w, r)
	}
}

// Drop closes the connection with no answer.
func Drop() Fault {
	return func(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }
}

// Status answers with an error page that asks to be cached for long.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Cache-Control", "max-age=3600")
		http.Error(w, http.StatusText(code), code)
	}
}

// Redirect sends every request to the same path on another server.
func Redirect(server string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Location", server+r.URL.RequestURI())
		w.WriteHeader(http.StatusFound)
	}
}

// WithHeader adds a header to healthy answers.
func WithHeader(name, value string) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		w.Header().Add(name, value)
		healthy(w, r)
	}
}

// Corrupt flips a bit in the first byte of each body.
func Corrupt() Fault {
	return cutAt(0, func(_ *http.Request, rest []byte) []byte {
		return append([]byte{rest[0] ^ 1}, rest[1:]...)
	})
}

// Truncate closes the connection after so many bytes of a body.
func Truncate(after int) Fault {
	return cutAt(after, func(*http.Request, []byte) []byte { panic(http.ErrAbortHandler) })
}

// Stall goes silent after so many bytes of a body, until release is closed. Nil is never.
func Stall(after int, release <-chan struct{}) Fault {
	return cutAt(after, func(r *http.Request, rest []byte) []byte {
		await(r, release)
		return rest
	})
}

// Trickle sends bodies in pieces of a size, with a pause after each.
func Trickle(size int, interval time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		healthy(bodyFilter{w, func(body []byte) error {
			for len(body) > 0 {
				n := min(size, len(body))
				if err := send(w, body[:n]); err != nil {
					return err
				}
				body = body[n:]
				pause(r, interval)
			}
			return nil
		}}, r)
	}
}

// cutAt sends a body's first bytes, and then lets change alter the next write.
func cutAt(offset int, change func(r *http.Request, rest []byte) []byte) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		left := offset
		healthy(bodyFilter{w, func(body []byte) error {
			cut := left
			left -= len(body)
			if cut >= 0 && cut < len(body) {
				if err := send(w, body[:cut]); err != nil {
					return err
				}
				body = change(r, body[cut:])
			}
			_, err := w.Write(body)
			return err
		}}, r)
	}
}

type bodyFilter struct {
	http.ResponseWriter
	write func([]byte) error
}

func (f bodyFilter) Write(body []byte) (int, error) { return len(body), f.write(body) }

func (f bodyFilter) Unwrap() http.ResponseWriter { return f.ResponseWriter }

// send writes and flushes.
func send(w http.ResponseWriter, body []byte) error {
	if _, err := w.Write(body); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func await(r *http.Request, release <-chan struct{}) {
	select {
	case <-release:
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}
