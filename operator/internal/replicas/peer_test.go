package replicas

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzAPongIsRefusedOrHasNamesThatAreSafeInVCL(f *testing.F) {
	for _, seed := range []string{`{"id":"abc123","state":"serving","disk":"d4"}`, `{"id":"a","disk":"\""}`, `{"id":"a\n"}`, `{"id":"a\"; }"}`, `{"ID":"a","id":null}`, `<html>`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		answer, err := readPong(bytes.NewReader(body))
		if err == nil && (answer.ID == "" || max(len(answer.ID), len(answer.Disk)) > 32 || strings.Trim(answer.ID+answer.Disk, "abcdefghijklmnopqrstuvwxyz0123456789") != "") {
			t.Errorf("took %+v", answer)
		}
	})
}
