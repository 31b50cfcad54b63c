package differential

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// publicRevision is the revision on a healthy mirror.
const publicRevision = 5

const infoPath = "/../info/v1/repositories.json"

var singleRequests = []singleRequest{
	{"status file", serviceCVMFS, "/.cvmfs_status.json", true},
	{"repository list", serviceCVMFS, infoPath, true},
	{"geo API", serviceCVMFS, "/api/v1.0/geo/%s/a.example,b.example", false},
	{"invalid geo API request", serviceCVMFS, "/api/v1.0/geo/%s/" + invalidGeoList, false},
	{"missing object", serviceCVMFS, "/data/00/" + strings.Repeat("0", 38), false},
	{"signed query", serviceFrontier, queryPath + "&sec=sig", true},
	{"query in a query string", serviceFrontier, strings.Replace(queryPath, "Frontier/", "Frontier?", 1), false},
	{"servlet without a query", serviceFrontier, "/Frontier", false},
}

func (g *generator) generateScenario(index int) *scenario {
	s := &scenario{
		index: index, service: serviceCVMFS, form: formProxy, largestFileBytes: 32 << 10,
		hasBackupProxy: g.drawPercent(40), followsRedirects: g.drawPercent(70), urlSuffix: drawOne(g, "", "", "", "", "/"),
		backoff: time.Duration(g.random.IntN(2001)) * time.Millisecond,
	}
	if g.drawPercent(35) {
		s.service = serviceFrontier
	}
	if g.site.layout.uplinkFault == "" && g.drawPercent(12) {
		request := drawOne(g, singleRequests...)
		s.request, s.service, s.hasBackupProxy = &request, request.service, false
	}
	g.addMirrors(s)
	g.nameServers(s)
	if s.request == nil {
		g.assignFaults(s)
		g.assignChange(s)
	}
	g.assignTimeout(s)
	return s
}

// addMirrors selects the repository or servlet, and the mirrors that are eligible for it.
func (g *generator) addMirrors(s *scenario) {
	var group mirrorGroup
	if layout := g.site.layout; layout.hasDedicatedOrigins && (!layout.hasPresets || g.drawPercent(60)) {
		group = g.addDedicatedOrigins(s)
	} else {
		group = drawOne(g, g.groups[s.service]...)
	}
	s.name = group.name
	if s.service == serviceCVMFS {
		s.name = s.getToken() + "." + group.name
	}
	for _, mirror := range group.hosts {
		if !mirror.isShared {
			mirror.pattern = s.name
		}
		s.servers = append(s.servers, &server{host: mirror, fault: noFault, servedPath: mirror.basePath, revisionNumber: publicRevision})
	}
}

func (g *generator) addDedicatedOrigins(s *scenario) mirrorGroup {
	group := mirrorGroup{name: s.getToken()}
	if s.service == serviceCVMFS {
		group.name = "site.example"
	}
	freeCount := maxOriginCount - len(g.site.listOrigins(s.service))
	for index := range min(drawOne(g, 1, 2, 2, 2, 3), freeCount) {
		origin := g.addHost(fmt.Sprintf("%s-%d.mirror.example", s.getToken(), index), roleMirror, s.service)
		if s.service == serviceCVMFS && g.site.layout.hasBasePaths && g.drawPercent(50) {
			origin.basePath = drawOne(g, "/bucket", "/opt", "/storage/v1")
		}
		group.hosts = append(group.hosts, origin)
	}
	return group
}

// nameServers generates the client's server list.
func (g *generator) nameServers(s *scenario) {
	mirrors := slices.Clone(s.servers)
	if g.drawPercent(40) {
		mirrors = shuffleCopy(g, mirrors)
	}
	var named []*server
	switch percentile := g.random.IntN(100); {
	case percentile < 18 || len(mirrors) == 0:
		for range drawOne(g, 1, 1, 2) {
			named = append(named, g.addServer(s, roleDestination))
		}
		g.removeFromMirrors(s)
	case s.request != nil:
		named = mirrors
	case percentile < 30:
		named, s.hasBackupProxy = []*server{g.addServer(s, roleUnlisted)}, g.drawPercent(90)
		g.removeFromMirrors(s)
	case percentile < 38:
		replica := g.addServer(s, drawOne(g, roleDestination, roleUnlisted))
		replica.revisionNumber = publicRevision
		named = shuffleCopy(g, []*server{mirrors[0], replica})
	case percentile < 50 && g.site.layout.uplinkFault == "":
		named, s.form, s.hasBackupProxy = s.servers[:1], drawOne(g, formServer, formServer, formServerAndProxy), false
		s.hasLeadingSlash = s.service == serviceFrontier && g.drawPercent(50)
	case percentile < 62:
		named = mirrors[:1]
	default:
		named = mirrors
	}
	for _, server := range named {
		s.named = append(s.named, namedServer{server, g.generateURL(s, server)})
	}
}

func (g *generator) addServer(s *scenario, role role) *server {
	host := g.addHost(fmt.Sprintf("%s-%d.%s.example", s.getToken(), len(s.servers), role), role, s.service)
	added := &server{host: host, fault: noFault, servedPath: host.basePath, revisionNumber: publicRevision}
	if role == roleDestination {
		// A Stratum 0 is ahead of the mirrors, and a test server may be behind them.
		added.revisionNumber = drawOne[uint64](g, 2, 10) + uint64(len(s.servers))*drawOne[uint64](g, 0, 10)
	}
	s.servers = append(s.servers, added)
	return added
}

// removeFromMirrors makes half of the repositories and servlets private to the named servers.
func (g *generator) removeFromMirrors(s *scenario) {
	if g.drawPercent(50) {
		return
	}
	for _, server := range s.servers {
		if server.role == roleMirror {
			server.fault = absentFault
		}
	}
	if g.drawPercent(50) {
		s.name = map[service]string{serviceCVMFS: s.getToken() + ".private.example", serviceFrontier: privateServlet}[s.service]
	}
}

func (g *generator) generateURL(s *scenario, named *server) string {
	name, port := named.name, named.port
	if s.form == formProxy {
		switch {
		case named.alias != "" && g.drawPercent(40):
			name, port = named.alias, map[service]int{serviceCVMFS: drawOne(g, 80, 8080), serviceFrontier: 8000}[s.service]
		case s.service == serviceCVMFS && g.drawPercent(20):
			port = drawOne(g, serverPorts...)
		}
		// A mirror can also hold a repository outside the base path that the cache has configured.
		percent := map[bool]int{true: 5, false: 35}[named.role == roleMirror]
		if s.service == serviceCVMFS && s.request == nil && !named.isPreset && g.drawPercent(percent) {
			named.servedPath = drawOne(g, "/bucket", "/opt", "/cvmfs-"+s.name)
		}
	}
	authority := strings.TrimSuffix(fmt.Sprintf("%s:%d", name, port), ":80")
	return "http://" + authority + named.servedPath + "/" + s.name
}

// assignFaults gives the next fault in the queue to the server that either the client or the cache
// tries first, and random faults to some others.
func (g *generator) assignFaults(s *scenario) {
	if g.site.layout.uplinkFault != "" {
		return
	}
	primary := s.named[0].server
	if first := s.servers[0]; first.fault.content != contentAbsent && g.drawPercent(35) {
		primary = first
	}
	primaryFault := g.dequeueFault(s.service, primary.host)
	// The reference would fail, and so demand nothing, if the client's only server were unusable.
	if len(s.named) == 1 && primary == s.named[0].server && !primaryFault.isTolerable && g.drawPercent(80) {
		if index := slices.IndexFunc(s.servers, func(other *server) bool {
			return other != primary && other.fault.content != contentAbsent && (primaryFault.outage == "" || !other.isShared)
		}); index >= 0 {
			primary = s.servers[index]
		}
	}
	for _, server := range s.servers {
		switch {
		case server == primary:
			server.fault = primaryFault
		case server.fault.content != contentAbsent && g.drawPercent(15):
			if drawn := drawOne(g, faultsByService[s.service]...); drawn.outage == "" || !server.isShared {
				server.fault = drawn
			}
		}
		// A client that names the cache has selected no mirror, and cannot retry a query. If the cache selects
		// one that fails after its response has begun, a reference that names another is no valid comparison.
		if s.form != formProxy && server.fault.failsWhileStreaming && server != s.named[0].server {
			server.fault = noFault
		}
		if !server.isShared {
			server.outage = server.fault.outage
		}
		if role := server.fault.redirectRole; role != "" {
			server.redirectTarget = g.addHost(fmt.Sprintf("store%d.%s.example", len(g.site.hosts), role), role, serviceCVMFS)
			server.redirectTarget.basePath = drawOne(g, defaultBasePath, "/objects")
		}
	}
}

// dequeueFault skips outages for a shared host, where they would affect other scenarios.
func (g *generator) dequeueFault(service service, target *host) fault {
	for {
		queue := g.faultQueues[service]
		if index := slices.IndexFunc(queue, func(f fault) bool { return f.outage == "" || !target.isShared }); index >= 0 {
			next := queue[index]
			g.faultQueues[service] = slices.Delete(queue, index, index+1)
			return next
		}
		// Skipped outages are dropped, or they would displace all other faults from dedicated hosts.
		g.faultQueues[service] = shuffleCopy(g, faultsByService[service])
	}
}

func (g *generator) assignChange(s *scenario) {
	ownsHosts := !slices.ContainsFunc(s.servers, func(server *server) bool { return server.isShared })
	switch {
	case g.site.layout.uplinkFault != "":
		s.uplinkFault, s.hasBackupProxy = g.site.layout.uplinkFault, true
	case slices.ContainsFunc(s.servers, func(server *server) bool { return server.fault.hasInvalidManifest() }):
		s.change = drawOne(g, changeRepair, changeRollback)
	case ownsHosts && s.form == formProxy && g.drawPercent(20):
		s.uplinkFault, s.hasBackupProxy = drawOne(g, uplinkDropped, uplinkRejected, uplinkRejected), true
		s.change = drawOne(g, "", changeUplink)
	case s.service == serviceCVMFS:
		s.change = drawOne(g, "", "", changeRepair, changePublish, changeRecreate)
	default:
		s.change = drawOne(g, "", changeRepair)
	}
}

// assignTimeout uses the real clients' defaults, unless a slow server requires more.
func (g *generator) assignTimeout(s *scenario) {
	s.timeout = 10 * time.Second
	if s.service == serviceCVMFS && s.form != formServer {
		s.timeout = 5 * time.Second
	}
	isThrottled := false
	for _, server := range s.servers {
		s.timeout = max(s.timeout, server.fault.minTimeout)
		isThrottled = isThrottled || server.fault.isThrottled
	}
	// The cache streams a file of this size before it can verify the hash.
	if !isThrottled && g.drawPercent(8) {
		s.largestFileBytes = 5 << 20
	}
}
