package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// uploadPause is how long a client may send nothing of a body. Varnish sets no limit on a pipe.
const uploadPause = time.Minute

// replayable returns a source of the request's body for each try. Unless the body is kept, only one
// try may read it.
func (x *exchange) replayable(request *http.Request) (body func() io.ReadCloser, kept bool, err error) {
	switch {
	case request.Body == nil:
		return func() io.ReadCloser { return nil }, true, nil
	case request.ContentLength < 0 || request.ContentLength >= SmallBody:
		return func() io.ReadCloser { return &upload{source: request.Body, client: x.client} }, false, nil
	}
	content := make([]byte, request.ContentLength)
	if _, err := io.ReadFull(&upload{source: request.Body, client: x.client}, content); err != nil {
		return nil, false, errUpload
	}
	return func() io.ReadCloser { return io.NopCloser(bytes.NewReader(content)) }, true, nil
}

// upload is a client's body that survives a failed connection, and notes if the client broke it off.
type upload struct {
	source io.Reader
	client *http.ResponseController
	broken atomic.Bool
	// These, if set, are called before and after each read.
	waitForClient, waitForOrigin func()
}

func (u *upload) Read(buffer []byte) (int, error) {
	if u.waitForClient != nil {
		u.waitForClient()
		defer u.waitForOrigin()
	}
	_ = u.client.SetReadDeadline(time.Now().Add(uploadPause))
	n, err := u.source.Read(buffer)
	if err == nil || errors.Is(err, io.EOF) {
		_ = u.client.SetReadDeadline(time.Time{})
	} else {
		u.broken.Store(true)
	}
	return n, err
}

func (*upload) Close() error { return nil }
