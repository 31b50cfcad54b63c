package differential

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// role is a host's relation to the cache's configuration.
type role string

const (
	roleMirror      role = "mirror"      // an origin or a preset
	roleDestination role = "destination" // matched by access.destinations
	roleUnlisted    role = "unlisted"    // neither the cache nor the reference Squid may contact it
)

type service string

const (
	serviceCVMFS    service = "cvmfs"
	serviceFrontier service = "frontier"
)

// outage is a network fault of a host, which affects every proxy.
type outage string

const (
	outageRefused      outage = "refuses connections"
	outageDropped      outage = "drops packets"
	outageUnresolvable outage = "NXDOMAIN"
)

// uplinkFault is a network fault that affects the cache and the reference Squid, but not the backup proxy.
type uplinkFault string

const (
	uplinkDropped  uplinkFault = "drops packets"
	uplinkRejected uplinkFault = "host unreachable"
)

// change occurs between the two jobs of a scenario. A scenario without one has one job.
type change string

const (
	changeRepair   change = "repair"      // faults end, and an invalid revision becomes valid
	changeRollback change = "rollback"    // faults end, and an invalid revision is withdrawn
	changePublish  change = "publish"     // every server gets a later revision
	changeRecreate change = "re-create"   // every server gets revision 1, with new keys
	changeUplink   change = "uplink loss" // the scenario's uplinkFault starts
)

// clientForm is how a client's configuration refers to the cache.
type clientForm string

const (
	formProxy          clientForm = "proxy"
	formServer         clientForm = "server"
	formServerAndProxy clientForm = "server and proxy"
)

// host is a machine that listens on all of serverPorts.
type host struct {
	// alias is a second DNS name of the same address, or empty.
	name, alias, address string
	role                 role
	service              service
	// port and basePath are those of the origin's URL.
	port     int
	basePath string
	// pattern restricts an origin to one scenario's repository or servlet. Empty: all.
	pattern  string
	isPreset bool
	// isShared is set if several scenarios use the host. Their faults then apply to their own
	// requests only, and not to probes.
	isShared bool
	outage   outage
}

// server is one host's part in one scenario.
type server struct {
	*host
	fault fault
	// servedPath is the directory that holds the repository, such as /cvmfs.
	servedPath string
	// revisionNumber is the revision on a healthy server, or the version of a Frontier database.
	revisionNumber uint64
	// redirectTarget is the host that a redirecting server refers to.
	redirectTarget *host
}

// namedServer is an entry in the client's server list.
type namedServer struct {
	*server
	url string
}

// scenario is a client configuration, a set of servers and their faults.
type scenario struct {
	index   int
	service service
	// name is the repository or the servlet.
	name    string
	servers []*server
	// named is the client's server list. Unless form is formProxy, it is the reference's list only,
	// and has one entry, as the list of a client that names the cache has.
	named []namedServer
	form  clientForm
	// request, if set, replaces the client's job with one request.
	request *singleRequest

	hasBackupProxy, followsRedirects bool
	// urlSuffix follows each server URL, and is empty or a slash.
	urlSuffix string
	// hasLeadingSlash repeats the first slash of the path, as Frontier clients 2.8.21 and 2.9.0 do.
	hasLeadingSlash  bool
	timeout, backoff time.Duration
	largestFileBytes int64

	uplinkFault uplinkFault
	change      change
}

// singleRequest is a request of a monitoring tool, or one whose response belongs to one server.
type singleRequest struct {
	description string
	service     service
	// path follows the server URL. %s is the scenario's token.
	path string
	// isServerSpecific is set if each server has a different response.
	isServerSpecific bool
}

// getToken returns the string that identifies the scenario in repository names and queries.
func (s *scenario) getToken() string { return fmt.Sprintf("job%dx", s.index) }

func (s *scenario) namesOnly(expected role) bool {
	return !slices.ContainsFunc(s.named, func(named namedServer) bool { return named.role != expected })
}

func (s *scenario) listHosts() []*host {
	var hosts []*host
	for _, server := range s.servers {
		hosts = append(hosts, server.host)
		if server.redirectTarget != nil {
			hosts = append(hosts, server.redirectTarget)
		}
	}
	return hosts
}

func (s *scenario) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "scenario %d: %s %s, cache as %s, timeout %v, backup proxy %t, follows redirects %t",
		s.index, s.service, s.name, s.form, s.timeout, s.hasBackupProxy, s.followsRedirects)
	if s.request != nil {
		fmt.Fprintf(&text, "\n  single request: %s", s.request.description)
	}
	if s.uplinkFault != "" {
		fmt.Fprintf(&text, "\n  uplink: %s", s.uplinkFault)
	}
	if s.change != "" {
		fmt.Fprintf(&text, "\n  between jobs 1 and 2: %s", s.change)
	}
	for _, server := range s.servers {
		fmt.Fprintf(&text, "\n  %s %s%s, revision %d: %s", server.role, server.name, server.servedPath, server.revisionNumber, server.fault.name)
		if server.isShared && server.outage != "" {
			fmt.Fprintf(&text, " (host: %s)", server.outage)
		}
	}
	for _, named := range s.named {
		fmt.Fprintf(&text, "\n  names %s%s", named.url, s.urlSuffix)
	}
	return text.String()
}

// site is one cache configuration, with the scenarios that run concurrently against it.
type site struct {
	index     int
	layout    layout
	hosts     []*host
	scenarios []*scenario
}

func (s *site) listOrigins(service service) []*host {
	return slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool {
		return h.role != roleMirror || h.isPreset || h.service != service
	})
}

// buildSpec returns the cache's spec, without the engine.
func (s *site) buildSpec() string {
	var spec strings.Builder
	patternFields := map[service]string{serviceCVMFS: "repositories", serviceFrontier: "servlets"}
	for _, service := range []service{serviceCVMFS, serviceFrontier} {
		origins := s.listOrigins(service)
		if len(origins) == 0 {
			fmt.Fprintf(&spec, "%s: {}\n", service)
			continue
		}
		fmt.Fprintf(&spec, "%s:\n", service)
		if s.layout.hasPresets {
			spec.WriteString("  presets: true\n")
		}
		spec.WriteString("  origins:\n")
		for _, origin := range origins {
			fmt.Fprintf(&spec, "    - url: http://%s:%d%s\n", origin.name, origin.port, strings.TrimPrefix(origin.basePath, defaultBasePath))
			if origin.pattern != "" {
				fmt.Fprintf(&spec, "      %s: [%s]\n", patternFields[service], origin.pattern)
			}
		}
	}
	fmt.Fprintf(&spec, "access: {destinations: [\"*%s\"]}\nstorage: {memory: 256Mi}\n", destinationDomain)
	return spec.String()
}

// listAllowedHosts returns the reference Squid's equivalent of the cache's restriction on hosts.
func (s *site) listAllowedHosts() []string {
	names := []string{destinationDomain}
	for _, host := range s.hosts {
		if host.role == roleMirror {
			names = append(names, host.name)
		}
		if host.alias != "" {
			names = append(names, host.alias)
		}
	}
	return names
}
