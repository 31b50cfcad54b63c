// Package testdata embeds what the simulated origins serve.
//
// cvmfs/test.example.org is a signed repository at revision 3, written by cvmfs 2.11.5's publisher,
// with a nested catalog, a chunked file and all three hash algorithms. Beside it are its public key,
// its files' checksums, revision 2's manifest and the objects that it lacks. frontier/ holds raw HTTP
// responses, good and bad, modelled on the servlet's source and tried on the real client.
package testdata

import "embed"

//go:embed all:cvmfs frontier
var files embed.FS

// Files is the embedded tree.
func Files() embed.FS { return files }

// Read returns an embedded file, and panics if there is none of that name.
func Read(name string) []byte {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return content
}
