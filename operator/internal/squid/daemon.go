package squid

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/process"
)

// commandTimeout bounds a start or a reload.
const commandTimeout = time.Minute

// settings are the texts that Squid and its helper read.
type settings struct{ config, keyRules string }

// daemon is one run of Squid.
type daemon struct {
	*process.Group
	// name sets its shared memory apart from that of any other Squid.
	name    string
	index   *index
	transit *transit
	private *http.Transport
	secret  string
	fetcher netip.AddrPort

	config, keyRules *os.File
	keepAliveCount   atomic.Int64
	// applied is guarded by the Engine's lock.
	applied settings
	// listening gets a value each time that Squid has opened its ports.
	listening chan struct{}
	// serving is set once it has started. Until then, complaints are kept for the error.
	serving    atomic.Bool
	complaints []string
	// logged is closed when its last request has been recorded.
	logged chan struct{}
}

// squidCommand prepares Squid on a configuration, and further files in the order of descriptors.
func squidCommand(ctx context.Context, files []*os.File, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "squid", append(arguments, "-f", fmt.Sprint("/proc/self/fd/", inherited.Config))...)
	command.Dir, command.ExtraFiles = "/", files
	return command
}

// check has Squid read a configuration. A running Squid dies of a bad one.
func check(ctx context.Context, config string) error {
	file, err := memoryFile(config)
	if err != nil {
		return err
	}
	defer file.Close()
	output, err := squidCommand(ctx, []*os.File{file}, "-k", "parse").CombinedOutput()
	if err != nil {
		return fmt.Errorf("squid refuses its configuration: %w: %s", err, strings.Join(complaint.FindAllString(string(output), -1), "; "))
	}
	return nil
}

var (
	complaint = regexp.MustCompile(`(WARNING|ERROR|FATAL|BUG|[Aa]ssertion|Cannot bind|Error:).*`)
	// expected are the complaints that our configuration and an ordinary user always bring.
	expected = regexp.MustCompile(`requires the use of Via|no_suid`)
)

// start runs Squid, and returns before it serves.
func (d *daemon) start(ctx context.Context, private netip.AddrPort, record func(engine.Transaction)) (err error) {
	var files []*os.File
	defer func() {
		for _, file := range files {
			if err != nil || file != d.config && file != d.keyRules {
				_ = file.Close()
			}
		}
	}()
	log, logEnd, err := logPipe()
	if err != nil {
		return err
	}
	go func() {
		defer close(d.logged)
		defer log.Close()
		(&transactionLog{record: record, index: d.index, transit: d.transit}).read(unhurried{log})
	}()
	program, programErr := os.Open("/proc/self/exe")
	config, configErr := memoryFile(d.applied.config)
	keyRules, keyRulesErr := memoryFile(d.applied.keyRules)
	refusal, refusalErr := memoryFile("This address is not in access.clients\n")
	d.config, d.keyRules, files = config, keyRules, []*os.File{config, program, keyRules, logEnd, refusal}
	if err := errors.Join(programErr, configErr, keyRulesErr, refusalErr); err != nil {
		return err
	}

	command := squidCommand(context.WithoutCancel(ctx), files, "-N", "-d1", "-n", d.name)
	if os.Geteuid() == 0 {
		// If Squid changed its user itself, the kernel would no longer kill it when we die.
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	lastPort := " local=" + private.String() + " "
	d.Group, err = process.Start(command, func(line string) {
		switch said := complaint.FindString(line); {
		case strings.Contains(line, "| Accepting ") && strings.Contains(line, lastPort):
			select {
			case d.listening <- struct{}{}:
			default:
			}
		case said == "", expected.MatchString(line):
		case d.serving.Load():
			slog.Info("squid", "said", said)
		default:
			d.complaints = append(d.complaints, said)
		}
	})
	if err != nil {
		return err
	}
	go func() {
		<-d.Exited
		reapHelpers()
		d.private.CloseIdleConnections()
		_ = errors.Join(config.Close(), keyRules.Close())
	}()
	return nil
}

func newName() string { return "cacheproxy" + strings.ToLower(rand.Text()[:16]) }

// awaitPorts waits until Squid has opened its ports and answers.
func (d *daemon) awaitPorts(ctx context.Context) error {
	opened := false
	for retry := (<-chan time.Time)(nil); ; retry = time.After(10 * time.Millisecond) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for Squid to listen: %w", ctx.Err())
		case <-d.Exited:
			return fmt.Errorf("squid ended (%s): %s", d.State, strings.Join(d.complaints, "; "))
		case <-d.listening:
			opened = true
		case <-retry:
		}
		if opened && d.ready(ctx) == nil {
			return nil
		}
	}
}

// unlinkSegments removes the names of Squid's shared memory, which would otherwise outlive it.
func (d *daemon) unlinkSegments() {
	segments, _ := filepath.Glob("/dev/shm/" + d.name + "-*")
	for _, segment := range segments {
		_ = os.Remove(segment)
	}
}

// reload takes Squid to new settings, or changes nothing.
func (d *daemon) reload(ctx context.Context, next settings, ports []netip.AddrPort) error {
	if next == d.applied {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if err := check(ctx, next.config); err != nil {
		return err
	}
	release, err := holdPorts(ctx, ports)
	if err != nil {
		return err
	}
	defer release()
	select {
	case <-d.Exited:
		return engine.ErrDown
	default:
	}
	err = errors.Join(rewrite(d.config, next.config), rewrite(d.keyRules, next.keyRules))
	if err == nil {
		err = syscall.Kill(d.PID, syscall.SIGHUP)
	}
	if err == nil {
		err = d.awaitPorts(ctx)
	}
	if err != nil {
		// There is no telling which settings it has. It comes back on the old ones.
		d.Kill()
		return err
	}
	d.applied = next
	return nil
}
