package varnish

import "testing"

func TestAnObjectIsPinnedUntilBothItsFetchAndItsReaderEnd(t *testing.T) {
	t.Parallel()
	pins := newPins(100)
	if !pins.take(t.Context(), 1, "/a", 60, true) || pins.take(t.Context(), 2, "/b", 60, true) {
		t.Fatal("one object fits, and two do not")
	}
	pins.fetched(1)
	if pins.take(t.Context(), 2, "/b", 60, true) {
		t.Fatal("the first is still being read")
	}
	pins.read(1)
	if !pins.take(t.Context(), 2, "/b", 60, true) {
		t.Fatal("the first has ended")
	}
}

func TestAnObjectCountsOnceUntilItsLastReaderEnds(t *testing.T) {
	t.Parallel()
	pins := newPins(100)
	pins.take(t.Context(), 1, "/a", 40, true)
	pins.hold(2, "/a", 40)
	pins.hold(3, "/a", 40)
	pins.fetched(1)
	for id := range uint64(3) {
		if pins.size != 40 {
			t.Fatalf("%d bytes are pinned after %d readers have ended", pins.size, id)
		}
		pins.read(id + 1)
	}
	if pins.size != 0 || len(pins.latest)+len(pins.holders) != 0 {
		t.Errorf("%d bytes are left, of %v", pins.size, pins.latest)
	}
}
