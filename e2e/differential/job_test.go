package differential

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// job is one run of a client, through the reference Squid or through one engine.
type job struct {
	scenario *scenario
	// index is 0 before the scenario's change, and 1 after it.
	index      int
	serverURLs []string
	// proxies holds hosts and ports. The second is the backup proxy. If empty, the client connects directly.
	proxies []string

	startTime time.Time
	duration  time.Duration
	log       strings.Builder
}

// result is the outcome of a job.
type result struct {
	err  error
	data dataset
	// serverIndex is the entry of the server list that was named when data arrived.
	serverIndex int
}

// newJob configures a client for the reference or the cache at address.
func newJob(scenario *scenario, index int, address, backupAddress string, form clientForm) *job {
	j := &job{scenario: scenario, index: index, startTime: time.Now()}
	if form == formProxy {
		for _, named := range scenario.named {
			j.serverURLs = append(j.serverURLs, named.url+scenario.urlSuffix)
		}
	} else {
		basePath := map[service]string{serviceCVMFS: defaultBasePath}[scenario.service]
		j.serverURLs = []string{"http://" + address + basePath + "/" + scenario.name + scenario.urlSuffix}
	}
	if form != formServer {
		j.proxies = []string{address}
	}
	if scenario.hasBackupProxy {
		j.proxies = append(j.proxies, backupAddress)
	}
	return j
}

func (j *job) run(ctx context.Context) result {
	defer func() { j.duration = time.Since(j.startTime) }()
	switch {
	case j.scenario.request != nil:
		return j.sendSingleRequest(ctx)
	case j.scenario.service == serviceCVMFS:
		return runCVMFSJob(ctx, j)
	default:
		return runFrontierJob(ctx, j)
	}
}

func (j *job) logf(format string, args ...any) {
	fmt.Fprintf(&j.log, "\n    %4.1f s  %s", time.Since(j.startTime).Seconds(), fmt.Sprintf(format, args...))
}

func (j *job) describeProxy(index int) string {
	return map[bool]string{true: "first proxy", false: "backup proxy"}[index == 0]
}

// sendSingleRequest succeeds with any response that a healthy server gives. Its dataset is the status
// and, for status 200, the body.
func (j *job) sendSingleRequest(ctx context.Context) result {
	target := j.serverURLs[0] + strings.ReplaceAll(j.scenario.request.path, "%s", j.scenario.getToken())
	if j.scenario.request.path == infoPath {
		target = strings.TrimSuffix(j.scenario.named[0].url, j.scenario.name) + strings.TrimPrefix(infoPath, "/../")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return result{err: err}
	}
	if j.scenario.service == serviceFrontier {
		request.Header.Set("X-Frontier-Id", sim.FrontierID)
	}
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: j.proxies[0]}), DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return result{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	j.logf("%s: status %d, body %.80q", target, response.StatusCode, body)
	switch response.StatusCode {
	case http.StatusOK:
		return result{data: dataset{label: fmt.Sprintf("status 200, body %q", body)}, err: err}
	case http.StatusBadRequest, http.StatusNotFound:
		return result{data: dataset{label: fmt.Sprint("status ", response.StatusCode)}}
	default:
		return result{err: fmt.Errorf("status %d", response.StatusCode)}
	}
}
