package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A process is a server and all that it starts.
type process struct {
	command *exec.Cmd
	logFile string
	exited  chan struct{}
}

func startProcess(command *exec.Cmd, logFile string) (*process, error) {
	stderr, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	command.Stderr = stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Each of the caches stops at once on SIGINT, and takes its children with it.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 15 * time.Second
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, logFile: logFile, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = command.Wait()
	}()
	return p, nil
}

// Stop ends the process. It may be called again.
func (p *process) Stop() {
	_ = p.command.Cancel()
	select {
	case <-p.exited:
	case <-time.After(p.command.WaitDelay):
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
		<-p.exited
	}
}

func (p *process) stderr() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// family lists the process and its descendants.
func (p *process) family() ([]procfs.ProcStat, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var family []procfs.ProcStat
	children := map[int][]procfs.ProcStat{}
	for _, proc := range all {
		stat, err := proc.Stat()
		switch {
		case err != nil: // It has just ended.
		case stat.PID == p.command.Process.Pid:
			family = append(family, stat)
		default:
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	if len(family) == 0 {
		return nil, fmt.Errorf("it has ended:\n%s", p.stderr())
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family, nil
}

// CPU is the user and system time of the whole family, children that have ended included.
func (p *process) CPU() (time.Duration, error) {
	const tick = 10 * time.Millisecond // USER_HZ
	family, err := p.family()
	var total time.Duration
	for _, stat := range family {
		total += tick * (time.Duration(stat.UTime+stat.STime) + time.Duration(stat.CUTime+stat.CSTime))
	}
	return total, err
}

// Resident is the family's proportional set size, in bytes, which counts a shared page once.
func (p *process) Resident() (float64, error) {
	family, err := p.family()
	var total uint64
	for _, stat := range family {
		size, err := proportionalSize(stat.PID)
		if err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
			return 0, err
		}
		total += size
	}
	return float64(total), err
}

func proportionalSize(pid int) (uint64, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	rollup, err := proc.ProcSMapsRollup()
	return rollup.Pss, err
}

// Output runs a command to its end. A failure carries what the command said.
func Output(command *exec.Cmd) (string, error) {
	text, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, text)
	}
	return string(text), nil
}
