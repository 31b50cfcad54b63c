package gateway

// What the gateway's VCL and this package tell each other, besides the headers of package engine.
// The VCL removes them from what clients send, and this package from what origins send and get.
const (
	headerPrefix = "Cacheproxy-"

	// headerStep, on a request, says why it is made. With any other value than those below, the answer
	// is not stored.
	headerStep = "Cacheproxy-Step"
	// headerEdition, on an answer, lets it be stored, and names the route as it was then. On a request,
	// it is part of the key under which the answer would be stored.
	headerEdition = "Cacheproxy-Edition"
	// headerGuard names a token check. An answer that has it stands in for a guarded page.
	headerGuard = "Cacheproxy-Guard"
	// headerIdentity says that the guard accepted the token, and holds the headers to copy.
	headerIdentity = "Cacheproxy-Identity"
	// headerLifetime is the remaining TTL of a page or a verdict.
	headerLifetime = "Cacheproxy-Lifetime"
	// headerState, on a page, enables its revalidation. The VCL appends it to the stored ETag.
	headerState = "Cacheproxy-State"
	// stateMarker separates the two in the stored ETag.
	stateMarker = headerState + ":"
	// headerContentRange carries Content-Range past Varnish, which fails a fetch if it disagrees with it.
	headerContentRange = "Cacheproxy-Content-Range"
	// headerRetired, in place of a verdict, says that no route has that guard any more.
	headerRetired = "Cacheproxy-Retired"
	// headerRefused, on an answer, is the reason under which the request is counted as refused.
	headerRefused = "Cacheproxy-Refused"
	// headerTicket names an answer that waits for its client to be piped here.
	headerTicket = "Cacheproxy-Ticket"
)

// The values of headerStep.
const (
	// stepPage is a miss, whose answer may be stored.
	stepPage = "page"
	// stepCheck asks for a verdict.
	stepCheck = "check"
	// stepForget, to Varnish, drops a page.
	stepForget = "forget"
)

const (
	// EditionsDir is in the state directory, and has a file for each edition that may be served.
	EditionsDir = "routes"

	// SmallBody is the size below which a body that is not stored still goes through Varnish's
	// buffers, which keeps the client's connection open. Anything larger is piped.
	SmallBody = 64 << 10
)
