package replicas

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestASeatIsTheDisksLabelUnlessThereIsNoneOrItIsTaken(t *testing.T) {
	serving := func(id, disk, address string) view {
		return view{pong: pong{ID: id, State: Serving, Disk: disk}, address: netip.MustParseAddrPort(address)}
	}
	m := knowing(t, serving("a", "", "127.0.0.1:1"), serving("b", "disk2", "127.0.0.1:2"), serving("c", "disk2", "127.0.0.1:3"), serving("d", "", "127.0.0.1:4"))
	m.id = "a"
	m.SetDisk("disk1")
	var seats []string
	for _, replica := range m.ring() {
		seats = append(seats, replica.Seat)
	}
	if want := []string{"disk1", "disk2", "127.0.0.1:3", "127.0.0.1:4"}; !slices.Equal(seats, want) {
		t.Errorf("got %v, want %v", seats, want)
	}
}

func TestAPeerThatIsNotAHostAndAPortIsRefused(t *testing.T) {
	for _, name := range []string{"cache1", "cache1:", ":9132", "cache1:0", "cache1:9132x", "cache1:9132 cache2", "cache1:0x50", "cache1:65536", "::1:9132"} {
		if _, err := NewMembers([]string{name}, ""); err == nil || !strings.HasPrefix(err.Error(), "--peers: ") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
