// Command record runs a program under strace, and writes the trace of its files to standard output:
//
//	go run ./e2e/release/record -root include=/usr/include -- g++ -c main.cc > e2e/release/traces/cxx.gz
package main

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// largestMeasured is the largest unread file that is compressed. No cache fetches a larger one ahead.
const largestMeasured = 1 << 20

// roots are the names in the release of the directories that make it up, by their real paths.
type roots map[string]string

func main() {
	release := roots{}
	flag.Func("root", "`NAME=DIR`: a directory of the release; files elsewhere are the worker node's own", func(value string) error {
		name, dir, _ := strings.Cut(value, "=")
		dir, err := filepath.EvalSymlinks(dir)
		release[dir] = name
		return err
	})
	flag.Parse()
	if err := record(release, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (r roots) name(path string) (string, bool) {
	for dir, name := range r {
		if rest, ok := strings.CutPrefix(path+"/", dir+"/"); ok {
			return filepath.Join(name, rest), true
		}
	}
	return "", false
}

func record(release roots, command []string) error {
	opened, err := openedBy(command)
	if err != nil {
		return err
	}
	turns, dirs := map[string]int{}, map[string]bool{}
	for _, path := range opened {
		if _, ok := release.name(path); ok && turns[path] == 0 {
			turns[path] = len(turns) + 1
			dirs[filepath.Dir(path)] = true
		}
	}
	// All that a cache might fetch in vain must be there, so the directories next to these are listed too.
	for _, dir := range slices.Collect(maps.Keys(dirs)) {
		for _, near := range slices.Concat(list(dir, true), list(filepath.Dir(dir), true)) {
			dirs[near] = true
		}
	}
	out, _ := gzip.NewWriterLevel(os.Stdout, gzip.BestCompression)
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		name, ok := release.name(dir)
		if !ok {
			continue
		}
		fmt.Fprintln(out, name)
		for _, path := range list(dir, false) {
			size, stored, err := measure(path, turns[path] > 0)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "\t%s\t%d\t%d\t%d\n", filepath.Base(path), size, stored, turns[path])
		}
	}
	return out.Close()
}

var call = regexp.MustCompile(`(?m)= \d+<(/[^>]+)>$|execve\("(/[^"]+)"`)

// openedBy lists, in order, the regular files that a command opens or executes.
func openedBy(command []string) (paths []string, err error) {
	calls, err := os.CreateTemp("", "strace")
	if err != nil {
		return nil, err
	}
	defer os.Remove(calls.Name())
	options := []string{"-f", "--seccomp-bpf", "-y", "-z", "-e", "trace=open,openat,execve", "-o", calls.Name()}
	strace := exec.CommandContext(context.Background(), "strace", append(options, command...)...)
	strace.Stdout, strace.Stderr = os.Stderr, os.Stderr
	runErr := strace.Run()
	text, err := io.ReadAll(calls)
	for _, match := range call.FindAllStringSubmatch(string(text), -1) {
		path, _ := filepath.EvalSymlinks(match[1] + match[2])
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths, errors.Join(runErr, err, calls.Close())
}

// list gives a directory's subdirectories, or else its regular files.
func list(dir string, subdirectories bool) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if (subdirectories && entry.IsDir()) || (!subdirectories && entry.Type().IsRegular()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

var compressor = zlib.NewWriter(io.Discard)

// measure gives a file's size, and its size as a Stratum 1 stores it.
func measure(path string, read bool) (size, stored int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	if !read && info.Size() > largestMeasured {
		return info.Size(), info.Size(), nil
	}
	compressor.Reset((*counter)(&stored))
	size, err = io.Copy(compressor, file)
	err = errors.Join(err, compressor.Close())
	return size, stored, err
}
