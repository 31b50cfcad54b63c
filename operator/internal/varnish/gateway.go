package varnish

import (
	"bufio"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strconv"

	"cacheproxy.dev/cacheproxy/operator/internal/gateway"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// gatewayInput is what only a gateway's templates read.
type gatewayInput struct {
	EditionsDir string
	SmallBody   int
	// MaxProxyHops is the most trusted proxies that are skipped in X-Forwarded-For.
	MaxProxyHops int
}

func newGatewayInput(stateDir string) gatewayInput {
	return gatewayInput{EditionsDir: filepath.Join(stateDir, gateway.EditionsDir) + "/", SmallBody: gateway.SmallBody, MaxProxyHops: 8}
}

// gatewayParameters take the place of a site cache's.
var gatewayParameters = func() map[string]string {
	parameters := map[string]string{
		"http_req_size":    strconv.Itoa(plan.MaxGatewayHeaders),
		"http_req_hdr_len": strconv.Itoa(plan.MaxGatewayHeader),
		"workspace_client": "96k",
		// A changed route, the verdict, the page and a pipe take one each.
		"max_restarts": "6",
		// How long a WebSocket may be idle, but also how long a client that never closes holds a finished pipe.
		"pipe_timeout": "900",
	}
	maps.Copy(parameters, gateway.HeaderParameters)
	return parameters
}()

// admits reports whether admission has a say in a request's answer. In a gateway it has none in the
// requests that could not be made again.
func (a *admission) admits(r *http.Request) bool {
	return a.sizing.HTTP == 0 || gateway.MayStore(r)
}

// key names the object that a request asks for. Only a gateway's belong to a host.
func (a *admission) key(r *http.Request) string {
	if a.sizing.HTTP == 0 {
		return r.RequestURI
	}
	return r.Host + r.RequestURI
}

// Hijack is how an upgrade is answered.
func (p *pipedAnswer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	p.admission.piped.Add(p.id, pipedOutcome{status: http.StatusSwitchingProtocols})
	return http.NewResponseController(p.ResponseWriter).Hijack()
}
