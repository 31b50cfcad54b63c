package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

// serveReadOnly serves the stored files of a directory that cannot be written, until it is time to
// claim it again. It is false if ctx ends first.
func (w *writer) serveReadOnly(ctx context.Context) bool {
	// Reading needs no lock, but only one replica may announce the label.
	if w.dir.acquireLock(os.O_RDONLY) == nil {
		_ = w.announceLabel()
	}
	defer w.dir.release()
	if w.load(ctx) != nil {
		w.mu.Lock()
		w.readOnly = false
		w.mu.Unlock()
		return w.idle(ctx, retryFault)
	}
	for w.idle(ctx, retryFault) {
		// A claim recreates missing directories, and eviction frees a full volume.
		if err := w.dir.probeWrite(); err == nil || errors.Is(err, fs.ErrNotExist) || isVolumeFull(err) {
			return true
		}
	}
	return false
}

// probeWrite is far cheaper than a claim, which builds the index again.
func (d *directory) probeWrite() error {
	path := d.pathWith(name{}, partialSuffix)
	defer os.Remove(path)
	return os.WriteFile(path, []byte{0}, 0o660)
}
