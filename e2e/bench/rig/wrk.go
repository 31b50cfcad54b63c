package rig

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

//go:embed wrk.lua
var wrkScript []byte

// A Request is one that wrk sends. Its Target is a path or a whole URL, and it may have no Token.
type Request struct{ Target, Host, Token string }

// Wrk sends the requests in turn, as fast as they are answered. It fails on an error status, and if
// the answers are shorter than size.
func Wrk(ctx context.Context, address string, requests []Request, size int64, seconds int) (answers float64, elapsed time.Duration, err error) {
	dir, err := os.MkdirTemp("", "wrk")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	var lines []byte
	for _, r := range requests {
		lines = fmt.Appendln(lines, r.Target, r.Host, r.Token)
	}
	script, list := filepath.Join(dir, "wrk.lua"), filepath.Join(dir, "requests")
	if err := errors.Join(os.WriteFile(script, wrkScript, 0o600), os.WriteFile(list, lines, 0o600)); err != nil {
		return 0, 0, err
	}
	threads := min(max(runtime.NumCPU()/2, 1), 8)
	totals, err := runTool[struct{ Requests, Bytes, Microseconds, Errors int64 }](exec.CommandContext(ctx, "wrk",
		"-t", strconv.Itoa(threads), "-c", strconv.Itoa(Connections), "-d", strconv.Itoa(seconds), "--timeout", "10",
		"-s", script, "http://"+address, "--", list))
	if err == nil && (totals.Errors > 0 || totals.Bytes == 0 || totals.Bytes < totals.Requests*size) {
		err = fmt.Errorf("wrk saw failed or short answers: %+v", totals)
	}
	// Large answers that are under way when wrk stops count for what has come of them.
	const headers = 1024
	return max(float64(totals.Requests), float64(totals.Bytes)/float64(size+headers)), time.Duration(totals.Microseconds) * time.Microsecond, err
}
