package squid

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// nobody is Squid's user when we are root, as which it refuses to run.
const nobody = 65534

// descriptors are the open files that Squid inherits. It uses no path of ours, so it needs no right
// to one, and none has to be quoted.
type descriptors struct{ Config, Program, KeyRules, Log, Refusal int }

var inherited = descriptors{Config: 3, Program: 4, KeyRules: 5, Log: 6, Refusal: 7}

// handOver gives an open file to Squid's user.
func handOver(file *os.File) (*os.File, error) {
	if os.Geteuid() == 0 {
		if err := file.Chown(nobody, nobody); err != nil {
			return nil, errors.Join(fmt.Errorf("root runs Squid as user %d: %w", nobody, err), file.Close())
		}
	}
	return file, nil
}

func memoryFile(text string) (*os.File, error) {
	fd, err := unix.MemfdCreate("squid", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "squid")
	if err := rewrite(file, text); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func rewrite(file *os.File, text string) error {
	_, err := file.WriteAt([]byte(text), 0)
	return errors.Join(err, file.Truncate(int64(len(text))))
}
