package disk

import (
	"net/http"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

// longestReread is the largest object whose good part is read again to mend it. A larger one would
// leave the client in silence meanwhile, so it is hashed as it is sent, in case it needs mending.
const longestReread = 128 << 20

// mend ends an answer whose file failed in mid-body. check has seen what was sent, unless it is nil.
func (t *Tier) mend(w http.ResponseWriter, r *http.Request, f *objectFile, part, rest span, check *cvmfs.Check) {
	_ = http.NewResponseController(w).Flush()
	again, offset := &intake{}, rest.from
	if part == f.whole() && check == nil {
		check, again, offset = f.hash.NewCheck(), t.begin(f.object, f.length), 0
		defer again.cancel()
		// If the file has been damaged further, the origin also supplies what was sent but cannot be read again.
		_ = f.read(span{0, rest.from}, func(data []byte) {
			_, _ = check.Write(data)
			again.add(data)
			offset += int64(len(data))
		})
	}
	relay.FetchRest(t.next, r, offset, rest.to, check, func(data []byte) error {
		again.add(data)
		unsent := relay.Within(rest.from, rest.to, data, offset)
		offset += int64(len(data))
		return relay.Send(w, unsent)
	})
}
