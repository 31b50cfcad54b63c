package disk

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// By default the kubelet evicts pods when less than 10% of the node's file system is available, 15%
// of the images', or 5% of either's inodes. The margin covers what others write between two measurements.
const (
	reservedSpacePercent  = 17
	reservedInodesPercent = 7
)

// volumeUsage describes the file system that holds the tier.
type volumeUsage struct {
	totalBytes, availableBytes int64
	// totalInodes is 0 on a file system that has no fixed number of them.
	totalInodes, availableInodes int64
	isShared                     bool
}

// newVolumeReader returns a function that measures the file system of an existing directory.
func newVolumeReader(dir string) func() (volumeUsage, error) {
	isRoot := isFileSystemRoot(dir)
	return func() (volumeUsage, error) {
		var stat unix.Statfs_t
		if err := unix.Statfs(dir, &stat); err != nil {
			return volumeUsage{}, err
		}
		blockBytes := int64(stat.Bsize) //nolint:unconvert // Bsize's type differs between systems.
		return volumeUsage{
			totalBytes: int64(stat.Blocks) * blockBytes, availableBytes: int64(stat.Bavail) * blockBytes,
			totalInodes: int64(stat.Files), availableInodes: int64(stat.Ffree),
			isShared: !isRoot || hasOtherFiles(dir),
		}, nil
	}
}

// isFileSystemRoot is false for an emptyDir, and for any other subdirectory that is bind-mounted.
func isFileSystemRoot(dir string) bool {
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	mounts, _ := procfs.GetMounts()
	// A later mount covers an earlier one.
	for _, mount := range slices.Backward(mounts) {
		if mount.MountPoint == dir {
			return mount.Root == "/"
		}
	}
	return false
}

func hasOtherFiles(dir string) bool {
	files, _ := os.ReadDir(dir)
	return slices.ContainsFunc(files, func(file os.DirEntry) bool { return file.Name() != formatDir && file.Name() != "lost+found" })
}

// measure limits the tier to what its file system can spare. A shared one keeps its reserve. A
// dedicated one is unlimited until it has been full, and then keeps a twentieth free.
func (w *writer) measure() error {
	usage, err := w.readVolume()
	if err != nil {
		return err
	}
	w.mu.Lock()
	usableBytes := w.index.used + w.partial + usage.availableBytes
	w.room, w.inodeLimit = unlimited, unlimited
	if w.wasFull {
		w.room = usableBytes / 20 * 19
	}
	// Some network file systems report no size.
	if usage.isShared && usage.totalBytes > 0 {
		w.room = min(w.room, usableBytes-usage.totalBytes/100*reservedSpacePercent)
	}
	if usage.isShared && usage.totalInodes > 0 {
		w.inodeLimit = int64(w.index.count+len(w.open)) + usage.availableInodes - usage.totalInodes/100*reservedInodesPercent
	}
	capacity := w.capacity()
	isLimited := usage.isShared && capacity < w.size-directoriesCost
	w.mu.Unlock()
	if isLimited && !w.warnedShared {
		w.warnedShared = true
		slog.Warn("the disk tier shares its file system and leaves part of it free, so it stays under storage.disk.size",
			"freePercent", reservedSpacePercent, "capacityBytes", capacity)
	}
	return nil
}

func isVolumeFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// shrink makes do with a volume that holds less than the tier's size.
func (w *writer) shrink(cause error) {
	w.errors.Add(1)
	w.mu.Lock()
	w.room = (w.index.used + w.partial) / 10 * 9
	w.mu.Unlock()
	if !w.wasFull {
		w.wasFull = true
		slog.Warn("the volume is full, so the disk tier stays under storage.disk.size", "error", cause)
	}
}
