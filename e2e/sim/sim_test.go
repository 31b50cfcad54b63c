package sim

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"
)

func TestVerifyAgreesWithTheRealPublisher(t *testing.T) {
	if n := len(Objects()); n < 200 {
		t.Fatalf("only %d objects", n)
	}
	for _, path := range Objects() {
		body := File(path)
		if _, err := Verify(path, bytes.NewReader(body)); err != nil {
			t.Error(err)
		}
		if _, err := Verify(path, bytes.NewReader(body[1:])); err == nil {
			t.Errorf("%s passes without its first byte", path)
		}
	}
}

func TestGeneratedObjectsReadAlikeInAnyPieces(t *testing.T) {
	for _, algorithm := range []Algorithm{SHA1, RMD160, SHAKE128} {
		for _, size := range []int64{0, 5, 4096, 1_100_000} {
			object := NewObject(7, size, algorithm)
			pieces := io.MultiReader(iotest.OneByteReader(io.NewSectionReader(object.Reader(), 0, 11)), io.NewSectionReader(object.Reader(), 11, size))
			if n, err := Verify(object.Path, pieces); err != nil || n != size {
				t.Errorf("%d of %d bytes: %v", n, size, err)
			}
		}
	}
}
