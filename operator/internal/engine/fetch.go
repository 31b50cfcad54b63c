package engine

import (
	"net/http"
	"slices"
	"strings"
)

// What an engine and the fetcher tell each other besides plain HTTP. Engines remove these headers
// from what clients send and from what they get.
const (
	// ReadyPath is answered by the fetcher with 200, without asking any origin.
	ReadyPath = "/.cacheproxy/ready"

	// HeaderTransaction, on a request, is the ID of the client's Transaction.
	HeaderTransaction = "Cacheproxy-Transaction"
	// HeaderBypass, on a request, says that the answer goes straight to the client and is not stored.
	HeaderBypass = "Cacheproxy-Bypass"
	// HeaderDestination, on a request, says that its Host is a destination and part of its cache key.
	HeaderDestination = "Cacheproxy-Destination"
	// HeaderCapped, on a Frontier answer, says that its payload cut its lifetime. It must not be
	// revalidated, because a 304 would bring back the longer one.
	HeaderCapped = "Cacheproxy-Capped"
	// HeaderFailed, on an answer, says that no origin gave a good one. It must not replace a stored copy.
	HeaderFailed = "Cacheproxy-Failed"
	// HeaderTier, on an answer, says that it came from "disk", a "peer" or another key in "memory", and so counts as a hit.
	HeaderTier = "Cacheproxy-Tier"
	// HeaderOwner, on a request, is the ID of the replica that owns it, if that is another.
	HeaderOwner = "Cacheproxy-Owner"
	// HeaderBorrowed, on an answer, says that it is the owner's.
	HeaderBorrowed = "Cacheproxy-Borrowed"
	// HeaderUnsettled, on a borrowed answer, says that it may yet end in an error.
	HeaderUnsettled = "Cacheproxy-Unsettled"

	// The rest are taken only from Engine.RoundTrip.

	// HeaderPrefetch, on a HEAD request, says that an object will soon be wanted. If the engine holds
	// it, it answers 200. Otherwise it passes the request on, stores nothing and makes no client wait.
	// On a GET to the fetcher, it says that no client waits for the answer.
	HeaderPrefetch = "Cacheproxy-Prefetch"
	// HeaderHop marks a request from another replica, which is never passed to a third.
	HeaderHop = "Cacheproxy-Hop"
	// HeaderExpire is the lifetime that is left to the stored answer, such as "0s". The engine answers 204.
	HeaderExpire = "Cacheproxy-Expire"
	// HeaderSource is the ID of a replica to copy the object from. If the engine holds it, it answers 204.
	HeaderSource = "Cacheproxy-Source"
	// HeaderOnlyOwned makes the engine answer 204 if another replica owns the object.
	HeaderOnlyOwned = "Cacheproxy-Only-Owned"
	// HeaderOnlyHeld makes the engine answer 204 rather than fetch.
	HeaderOnlyHeld = "Cacheproxy-Only-Held"
)

// AsksFor reports whether a request's Cache-Control or Pragma mentions a lower-case directive.
func AsksFor(r *http.Request, directive string) bool {
	return Mentions(r.Header["Cache-Control"], directive) || Mentions(r.Header["Pragma"], directive)
}

// Mentions reports whether any line of a header has a lower-case directive in it.
func Mentions(lines []string, directive string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), directive) })
}
