// Package relay holds what the steps of a miss share: taking the next step's answer, finishing one
// whose source broke off, and the headers of an object. A step fails by panicking with http.ErrAbortHandler.
package relay

import (
	"errors"
	"maps"
	"net/http"
)

// errUnwanted stops a handler whose answer is of no more use.
var errUnwanted = errors.New("the answer is not wanted")

// Divert takes a handler's answer in place of the engine. If begin wants the body, write gets its
// pieces. Divert is false unless the body was wanted, and neither write nor the handler failed.
func Divert(next http.Handler, r *http.Request, begin func(status int, header http.Header) bool, write func(piece []byte) error) (whole bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so.
			panic(cause)
		}
	}()
	d := &diversion{header: http.Header{}, begin: begin, write: write, err: errUnwanted}
	next.ServeHTTP(d, r)
	return d.err == nil
}

// ServeIf sends a handler's response if accept takes its status. It is false if it has written nothing.
func ServeIf(next http.Handler, w http.ResponseWriter, r *http.Request, accept func(status int) bool) (isAccepted bool) {
	isComplete := Divert(next, r, func(status int, header http.Header) bool {
		if isAccepted = accept(status); isAccepted {
			maps.Copy(w.Header(), header)
			w.WriteHeader(status)
		}
		return isAccepted
	}, func(data []byte) error { return Send(w, data) })
	if isAccepted && !isComplete {
		panic(http.ErrAbortHandler)
	}
	return isAccepted
}

type diversion struct {
	header http.Header
	begin  func(status int, header http.Header) bool
	write  func(piece []byte) error
	// err is nil while the body is wanted.
	err error
}

func (d *diversion) Header() http.Header { return d.header }

func (d *diversion) WriteHeader(status int) {
	if d.begin(status, d.header) {
		d.err = nil
	}
}

func (d *diversion) Write(piece []byte) (int, error) {
	if d.err == nil {
		d.err = d.write(piece)
	}
	if d.err != nil {
		return 0, d.err
	}
	return len(piece), nil
}

// Flush has nothing to do, since write holds nothing back.
func (*diversion) Flush() {}
