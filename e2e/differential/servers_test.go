package differential

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	// manifestTTLSeconds replaces the usual 61, so that a scenario can wait for a manifest to expire.
	manifestTTLSeconds = 2
	// invalidGeoList is a server list that the geo API rejects with status 400.
	invalidGeoList = "invalid.example"
	// privateServlet is a servlet that no preset has.
	privateServlet = "TestDB"
	// filesPerJob is the number of files that one job reads. A catalog lists the files of two jobs.
	filesPerJob = 2
)

var (
	startTime = time.Now().Add(-24 * time.Hour)
	// getOriginalPublisher and getRecreatedPublisher sign before and after changeRecreate.
	getOriginalPublisher  = sync.OnceValue(func() *sim.Publisher { return sim.NewPublisher(startTime) })
	getRecreatedPublisher = sync.OnceValue(func() *sim.Publisher { return sim.NewPublisher(startTime.Add(12 * time.Hour)) })

	repeatedSlashes = regexp.MustCompile(`//+`)
)

// dataset identifies what a job has read: a revision of a repository, or a version of a database.
type dataset struct {
	label string
	// timestamp orders the datasets of mirrors.
	timestamp int64
}

// runningServer simulates one server of one scenario.
type runningServer struct {
	*server
	scenario *scenario

	mutex        sync.Mutex
	currentFault fault
	backend      http.Handler
	// datasets lists all valid data that the server has held, oldest first.
	datasets []dataset
}

func newRunningServer(scenario *scenario, server *server, position int) *runningServer {
	s := &runningServer{server: server, scenario: scenario, currentFault: server.fault}
	if scenario.service == serviceCVMFS {
		s.publish(getOriginalPublisher(), startTime, server.revisionNumber, server.fault.content)
		return s
	}
	version := int(server.revisionNumber)
	if server.role == roleDestination || (scenario.request != nil && scenario.request.isServerSpecific) {
		version = publicRevision + 1 + position
	}
	database := sim.NewFrontier()
	database.SetVersion(version)
	s.backend, s.datasets = database, []dataset{formatVersion(version)}
	return s
}

func formatVersion(version int) dataset { return dataset{label: fmt.Sprint("version ", version)} }

// publish replaces the server's repository. The caller holds mutex, or is the constructor.
func (s *runningServer) publish(publisher *sim.Publisher, creationTime time.Time, number uint64, content contentFault) {
	stratum1 := sim.NewStratum1()
	stratum1.SetMaxAge(manifestTTLSeconds)
	stratum1.Put(defaultBasePath+"/info/v1/repositories.json", formatServerFile(s.host))
	s.backend = stratum1
	if content == contentAbsent {
		return
	}
	repository := s.scenario.name
	stratum1.Put(defaultBasePath+"/"+repository+"/.cvmfs_status.json", formatServerFile(s.host))
	// Mirrors and unlisted hosts replicate one repository, as does a destination that a client lists
	// together with them. Any other destination has content of its own.
	lineage := fmt.Sprintf("public repository of %s", creationTime.Format(time.TimeOnly))
	if s.role == roleDestination && s.scenario.namesOnly(roleDestination) {
		lineage = strings.Replace(lineage, "public", s.name, 1)
	}
	sizes := []int64{3 << 10, s.scenario.largestFileBytes, 3 << 10, 32 << 10}
	files := make([]sim.Object, len(sizes))
	for index, size := range sizes {
		files[index] = generateFile(repository, fmt.Sprint(lineage, index), size)
		if content != contentPartial || index%2 == 0 {
			stratum1.Add(files[index])
		}
	}
	sign := func(name string, number uint64) (sim.Revision, dataset) {
		timestamp := creationTime.Add(time.Duration(number) * time.Minute)
		data := dataset{fmt.Sprintf("%s, revision %d", lineage, number), timestamp.Unix()}
		// The model's catalog is the dataset's label, and then one line for each file.
		lines := []string{data.label}
		for _, file := range files {
			lines = append(lines, strings.TrimPrefix(file.Path, defaultBasePath+"/"+repository))
		}
		return publisher.Publish(name, number, timestamp, sim.Compress([]byte(strings.Join(lines, "\n")))), data
	}
	putValid := func(number uint64) {
		revision, data := sign(repository, number)
		stratum1.PutRevision(revision)
		s.datasets = append(s.datasets, data)
	}
	// A server retains the catalogs of earlier revisions.
	if number > 1 {
		previous, _ := sign(repository, number-1)
		stratum1.PutRevision(previous)
	}
	if content == contentLagging {
		putValid(number - 1)
		return
	}
	putValid(number)
	if content < contentAhead {
		return
	}
	// The next revision replaces a file, so that only servers with that revision can complete a job.
	files[0] = generateFile(repository, lineage+" next", sizes[0])
	stratum1.Add(files[0])
	next, nextData := sign(repository, number+1)
	switch content {
	case contentMissingCatalog:
		// The manifest is valid, so a client may mount it if another server has the catalog.
		stratum1.PutRevision(next.OmitCatalog())
		s.datasets = append(s.datasets, nextData)
	case contentCorruptSignature:
		stratum1.PutRevision(next.CorruptSignature())
	case contentOtherRepository:
		other, _ := sign("other.example", number+1)
		next.Manifest = other.Manifest
		stratum1.PutRevision(next)
	default:
		putValid(number + 1)
	}
}

func generateFile(repository, key string, size int64) sim.Object {
	seed := uint64(crc32.ChecksumIEEE([]byte(repository + key)))
	return sim.NewObject(seed, size, []sim.Algorithm{sim.SHA1, sim.SHA1, sim.RMD160, sim.SHAKE128}[seed%4]).In(repository)
}

func formatServerFile(host *host) []byte { return fmt.Appendf(nil, `{"server":%q}`, host.name) }

func (s *runningServer) applyChange(change change) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	content := s.currentFault.content
	if content == contentAbsent {
		return
	}
	if change == changeRepair || change == changeRollback {
		s.currentFault = noFault
	}
	switch {
	case s.scenario.service != serviceCVMFS:
	case change == changePublish:
		s.publish(getOriginalPublisher(), startTime, s.revisionNumber+20, contentIntact)
	case change == changeRecreate:
		s.publish(getRecreatedPublisher(), startTime.Add(12*time.Hour), 1, contentIntact)
	case change == changeRepair && s.fault.hasInvalidManifest():
		s.publish(getOriginalPublisher(), startTime, s.revisionNumber, contentAhead)
	case change != changeUplink && content != contentAhead:
		s.publish(getOriginalPublisher(), startTime, s.revisionNumber, contentIntact)
	}
}

// serve handles a request that has arrived at target, which is the server's host or its redirectTarget.
func (s *runningServer) serve(w http.ResponseWriter, r *http.Request, target *host) {
	s.mutex.Lock()
	fault, backend := s.currentFault, s.backend
	s.mutex.Unlock()
	servedPath := s.servedPath
	if target == s.redirectTarget {
		fault, servedPath = noFault, target.basePath
	}
	if s.scenario.service == serviceCVMFS {
		if rest, found := strings.CutPrefix(r.URL.Path, servedPath+"/"); found {
			r.URL.Path = defaultBasePath + "/" + rest
		} else {
			backend = http.NotFoundHandler()
		}
	}
	switch {
	case fault.content == contentAbsent && strings.Contains(r.URL.Path, s.scenario.name):
		http.NotFound(w, r)
	case fault.redirectRole != "" && strings.HasPrefix(r.URL.Path, defaultBasePath+"/"):
		restrictFault(fault.redirectPaths, redirectTo(s.redirectTarget))(w, r, backend.ServeHTTP)
	case fault.handler != nil:
		fault.handler(w, r, backend.ServeHTTP)
	default:
		backend.ServeHTTP(w, r)
	}
}

// newDefaultHandler returns a shared host's handler for requests that belong to none of its scenarios.
func newDefaultHandler(host *host) http.Handler {
	if host.service == serviceFrontier {
		database := sim.NewFrontier()
		database.SetVersion(publicRevision)
		return database
	}
	stratum1 := sim.NewStratum1()
	stratum1.Put(defaultBasePath+"/info/v1/repositories.json", formatServerFile(host))
	return stratum1
}
