package squid

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// children lists a process's own.
func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for child := range bytes.FieldsSeq(text) {
			pids = append(pids, int(number(child)))
		}
	}
	return pids
}

// reapHelpers ends the helpers that a dead Squid has left to us. They are outside its group, and the
// only children of ours that lead a session.
func reapHelpers() {
	for _, pid := range children(os.Getpid()) {
		if session, err := unix.Getsid(pid); err == nil && session == pid {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}
