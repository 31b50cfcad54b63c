// Package release holds the file traces of real programs, and makes CVMFS repositories of them.
// It shares no code with the product.
package release

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

//go:embed traces
var traces embed.FS

// A Program is one that was traced.
type Program struct {
	Name, Title string
	// Tuned is false if read-ahead's settings were chosen without looking at it.
	Tuned bool
}

// Programs are all that have a trace.
var Programs = []Program{
	{"python", "Python imports", true},
	{"cxx", "A C++ compile", true},
	{"go", "A Go build", true},
	{"jvm", "A JVM starting Maven", true},
	{"npm", "npm on Node.js", false},
	{"perl", "Perl modules", false},
}

// A File is one of a release.
type File struct {
	Path string
	// Stored is Size after compression.
	Size, Stored int64
	// Turn is the file's place in the order of first opens, from 1, or 0 if the job never opens it.
	Turn int
}

// A Trace is the files that a job opens, and all those near them.
type Trace []File

// Load reads a program's trace. In it a line is a directory, or one of that directory's files: its
// name, Size, Stored and Turn, each after a tab.
func Load(name string) (trace Trace, err error) {
	file, err := traces.Open("traces/" + name + ".gz")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	lines, dir := bufio.NewScanner(text), ""
	for lines.Scan() {
		rest, isFile := strings.CutPrefix(lines.Text(), "\t")
		if !isFile {
			dir = rest
			continue
		}
		base, numbers, _ := strings.Cut(rest, "\t")
		f := File{Path: dir + "/" + base}
		if _, err := fmt.Sscan(numbers, &f.Size, &f.Stored, &f.Turn); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", name, f.Path, err)
		}
		trace = append(trace, f)
	}
	return trace, lines.Err()
}

// Uniform is a made-up trace of directories full of like files, which a job reads in order.
func Uniform(directories, files int, size int64) (trace Trace) {
	for i := range directories * files {
		// Each directory has a parent of its own, so that none is near another.
		path := "package" + strconv.Itoa(i/files) + "/lib/file" + strconv.Itoa(i%files) + ".so"
		trace = append(trace, File{Path: path, Size: size, Stored: size, Turn: i + 1})
	}
	return trace
}

// opened lists the places in the trace of the files that the job opens, in its order.
func (t Trace) opened() (places []int) {
	for i, f := range t {
		if f.Turn > 0 {
			places = append(places, i)
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(t[a].Turn, t[b].Turn) })
	return places
}
