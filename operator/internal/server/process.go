package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxDescriptors is ample, and less than the billion that some runtimes allow, by which programs size tables.
const maxDescriptors = 1 << 20

// claimStateDir makes the directory, and its path absolute, and keeps a second server out of it.
func claimStateDir(dir *string) (release func(), err error) {
	if *dir, err = filepath.Abs(*dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(*dir, 0o700); err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(*dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--state-dir: %w", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("--state-dir: another cacheproxy is using %s", *dir), lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// prepareProcess sets what the engine's processes inherit.
func prepareProcess() error {
	var descriptors syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return err
	}
	descriptors.Cur = min(descriptors.Max, maxDescriptors)
	yieldOnWakeUp()
	return errors.Join(
		os.NewSyscallError("setrlimit RLIMIT_NOFILE", syscall.Setrlimit(syscall.RLIMIT_NOFILE, &descriptors)),
		// Huge pages would keep freed memory resident.
		os.NewSyscallError("prctl PR_SET_THP_DISABLE", unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)),
		// The engine's orphans come to us, so that we can wait until they have let go of the ports.
		os.NewSyscallError("prctl PR_SET_CHILD_SUBREAPER", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)),
	)
}

// yieldOnWakeUp keeps our threads, and those that they start, from preempting another when they wake.
// They get the same share of the CPU in fewer, longer turns. Where that is not allowed, nothing is lost
// but speed.
func yieldOnWakeUp() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attributes, err := unix.SchedGetAttr(id, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attributes.Nice}, 0)
		}
	}
}
