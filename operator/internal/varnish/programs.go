package varnish

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// commandTimeout bounds one management command. Compiling VCL on a busy node is the slowest.
const commandTimeout = 2 * time.Minute

// family starts the programs' names. From version 9 the project is called Vinyl Cache.
var family = sync.OnceValue(func() string {
	if _, err := exec.LookPath("vinyld"); err == nil {
		return "vinyl"
	}
	return "varnish"
})

// program completes a name: "d" is varnishd or vinyld.
func program(ending string) string { return family() + ending }

// command runs one management command, and never repeats it: after a timeout it may still have run.
func (d *daemon) command(ctx context.Context, words ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	arguments := []string{"-n", d.workDir, "-t", strconv.Itoa(int(commandTimeout.Seconds())), "--"}
	for _, word := range words {
		arguments = append(arguments, quoteWord(word))
	}
	output, err := d.tool(ctx, "adm", arguments...).CombinedOutput()
	if err != nil && len(output) > 0 {
		return errors.New(tidyMessage(string(output)))
	}
	return err
}

// tool prepares one of Varnish's programs, which is ended if varnishd ends, rather than left to wait for it.
func (d *daemon) tool(ctx context.Context, ending string, arguments ...string) *exec.Cmd {
	toolCtx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-d.Exited:
		case <-toolCtx.Done():
		}
	}()
	command := exec.CommandContext(toolCtx, program(ending), arguments...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return command
}

// quoteWord keeps text one word of a management command. It escapes and does not quote, because
// Varnish 7.1 cannot read two quoted words in a row.
func quoteWord(text string) string {
	if text == "" {
		return `""`
	}
	var word strings.Builder
	for _, b := range []byte(text) {
		if b == '"' || b == '\\' || b <= ' ' || b > '~' {
			fmt.Fprintf(&word, `\%03o`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return word.String()
}

var boilerplate = regexp.MustCompile(`(?m)^(Command failed with error code \d+|Message from VCC-compiler:|Running VCC-compiler failed.*|VCL compilation failed|Error:)$`)

func tidyMessage(output string) string {
	return strings.TrimSpace(boilerplate.ReplaceAllString(output, ""))
}
