// Package cvmfs knows CVMFS's paths, hashes and signed files.
package cvmfs

import (
	"regexp"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/urlpath"
)

// DefaultBase is the directory in which a Stratum 1 has its repositories.
const DefaultBase = "/cvmfs"

// The request paths, as regular expressions that Go and PCRE read alike. The first that matches applies.
const (
	// ObjectPattern is the paths that end in their content's hash.
	ObjectPattern = `^(` + urlpath.Base + `)/(?:data/[0-9a-f]{2}/[0-9a-f]{38}|\.cvmfsalt-[0-9a-f]{40})(?:-rmd160|-shake128)?[CHLPTXM]?$`
	// MetadataPattern is the mutable files, the geo API and the server's info.
	MetadataPattern = `^(?:(/cvmfs/info)` + segments + `|(` + urlpath.Base + `/info)/v1/(?:repositories|meta)\.json|(` +
		urlpath.Base + `)(?:/\.cvmfs` + urlpath.Text + `|` + geoAPI + segments + `))$`
	// ExternalPattern is external data.
	ExternalPattern = `^(/cvmfs/` + urlpath.Name + `)` + segments + `$`

	// MirroredPattern is, of those paths, the ones whose content is the same on every mirror.
	MirroredPattern = `^/cvmfs/[^/]+/(?:data/|\.cvmfs(?:alt-|published$|whitelist)|api/v1\.0/geo/)`

	segments = `(?:` + urlpath.Segment + `)+`
	geoAPI   = `/api/v1\.0/geo`
)

// Info stands where a repository's name would in the paths that describe a server.
const Info = "info"

// ManifestFile is the manifest's path inside a repository.
const ManifestFile = "/.cvmfspublished"

var (
	objectExpression   = regexp.MustCompile(ObjectPattern)
	metadataExpression = regexp.MustCompile(MetadataPattern)
	externalExpression = regexp.MustCompile(ExternalPattern)
)

// Kind is the nature of what a path names.
type Kind int

// The kinds.
const (
	External Kind = iota // a file under its own name, read by ranges
	Object
	Manifest
	Whitelist
	Metadata   // the geo API, or a whitelist's detached signature
	ServerFile // a file that describes one server, such as .cvmfs_status.json
)

// Path is a parsed request path, which is Root followed by File.
type Path struct {
	// Root is the repository's path, such as /cvmfs/atlas.cern.ch, and Repository its last segment.
	Root, Repository, File string
	Kind                   Kind
	// Hash is set for an Object.
	Hash Hash
}

// FormatCanonical returns the path that the file has under DefaultBase.
func (p Path) FormatCanonical() string { return DefaultBase + "/" + p.Repository + p.File }

// ParsePath parses a request's path and query. It is false unless one of the patterns matches.
func ParsePath(uri string) (Path, bool) {
	if match := objectExpression.FindStringSubmatch(uri); match != nil {
		path := splitPath(uri, match[1])
		name := strings.TrimPrefix(strings.TrimPrefix(path.File, "/data/"), "/.cvmfsalt-")
		hash, ok := parseHash(strings.TrimRight(strings.Replace(name, "/", "", 1), "CHLPTXM"))
		path.Kind, path.Hash = Object, hash
		return path, ok
	}
	if match := metadataExpression.FindStringSubmatch(uri); match != nil {
		path := splitPath(uri, match[1]+match[2]+match[3])
		path.Kind = getMetadataKind(path.File)
		return path, true
	}
	if match := externalExpression.FindStringSubmatch(uri); match != nil {
		return splitPath(uri, match[1]), true
	}
	return Path{}, false
}

func splitPath(uri, root string) Path {
	return Path{Root: root, Repository: root[strings.LastIndexByte(root, '/')+1:], File: uri[len(root):]}
}

func getMetadataKind(file string) Kind {
	switch {
	case file == ManifestFile:
		return Manifest
	case file == "/.cvmfswhitelist":
		return Whitelist
	case strings.HasPrefix(file, "/.cvmfswhitelist"), strings.HasPrefix(file, "/api/"):
		return Metadata
	default:
		return ServerFile
	}
}
