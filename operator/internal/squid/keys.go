package squid

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/urlpath"
)

const (
	// anyHost is the host of a request that names none.
	anyHost = "cache"
	// destinationMark precedes a destination's host in a key.
	destinationMark = "+"

	helperCommand = "squid-helper"
)

// key names a stored object.
type key struct {
	// host is empty if one copy serves every mirror that clients can name.
	host, uri string
}

// prefix sets one host's objects apart in the URL. It is a hash, so that it is short and plain.
func (k key) prefix() string {
	if k.host == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(k.host))
	return fmt.Sprintf("/@%x", sum[:8])
}

// url is where Squid fetches the object, and what it keeps it under.
func (k key) url(fetcher netip.AddrPort) string {
	return "http://" + fetcher.String() + k.prefix() + k.uri
}

// HelperCommand is the hidden command that Squid runs to rewrite URLs.
func HelperCommand() *cobra.Command {
	return &cobra.Command{
		Use:    helperCommand + " FETCHER-ADDRESS KEY-RULES-FILE",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			fetcher, err := netip.ParseAddrPort(args[0])
			if err != nil {
				return err
			}
			encoded, err := os.ReadFile(args[1])
			if err != nil {
				return err
			}
			var rules plan.KeyRules
			if err := json.Unmarshal(encoded, &rules); err != nil {
				return err
			}
			return helper{fetcher, newKeyer(rules)}.serve(os.Stdin, os.Stdout)
		},
	}
}

// keyer applies a plan's KeyRules. An expression is nil if it matches nothing.
type keyer struct{ destinations, mirrors, mirroredPaths *regexp.Regexp }

func newKeyer(rules plan.KeyRules) keyer {
	compile := func(pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		return regexp.MustCompile(pattern)
	}
	return keyer{compile(rules.Destinations), compile(rules.Mirrors), compile(rules.MirroredPaths)}
}

var plainHost = regexp.MustCompile(`^[a-z0-9_.:\[\]-]{1,261}$`)

// getKey returns the key of a request. The fetcher contacts a destination only for a key with its
// mark, so what it fetches from there cannot end up under a shared key.
func (k keyer) getKey(host, uri string) key {
	uri = normalizeURI(uri)
	isDestination := k.isDestination(host, uri)
	if !isDestination && k.mirroredPaths.MatchString(uri) && !frontier.IsSigned(uri) {
		return key{uri: uri}
	}
	switch host = strings.ToLower(host); {
	case !plainHost.MatchString(host):
		host = anyHost
	case isDestination:
		host = destinationMark + host
	}
	return key{host, uri}
}

func (k keyer) isDestination(host, uri string) bool {
	return k.destinations != nil && k.destinations.MatchString(host) && (k.mirrors == nil || !k.mirrors.MatchString(host+uri))
}

func getService(uri string) plan.Service {
	if _, ok := cvmfs.ParsePath(uri); ok {
		return plan.CVMFS
	}
	if _, ok := frontier.ParsePath(uri); ok {
		return plan.Frontier
	}
	return plan.HTTP
}

// normalizeURI merges the repeated slashes of a CVMFS or Frontier path. Other URLs stay as they are.
func normalizeURI(uri string) string {
	if merged := urlpath.MergeSlashes(uri); merged != uri && getService(merged) != plan.HTTP {
		return merged
	}
	return uri
}

type helper struct {
	fetcher netip.AddrPort
	keyer
}

// serve responds to lines of a channel, a URL and more.
func (h helper) serve(in io.Reader, out io.Writer) error {
	questions, answers := bufio.NewReaderSize(in, 64<<10), bufio.NewWriterSize(out, 64<<10)
	for {
		line, err := questions.ReadString('\n')
		if err == io.EOF {
			return answers.Flush()
		} else if err != nil {
			return err
		}
		channel, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		target, _, _ := strings.Cut(rest, " ")
		fmt.Fprintln(answers, channel, h.rewriteURL(target))
		if questions.Buffered() == 0 {
			if err := answers.Flush(); err != nil {
				return err
			}
		}
	}
}

func (h helper) rewriteURL(target string) string {
	host, path, _ := strings.Cut(strings.TrimPrefix(target, "http://"), "/")
	k := h.getKey(host, "/"+path)
	reply := `OK rewrite-url="` + escapeValue(k.url(h.fetcher)) + `"`
	if k.host != "" {
		reply += " host_=" + k.host
	}
	return reply
}

// escapeValue is for a quoted value. Squid would undo the percent escapes in any other.
var escapeValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
