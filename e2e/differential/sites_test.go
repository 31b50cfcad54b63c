package differential

import (
	"fmt"
	"math/rand/v2"
)

const (
	defaultBasePath   = "/cvmfs"
	destinationDomain = ".destination.example"
	// maxOriginCount is the API's limit for each service.
	maxOriginCount = 32
)

var serverPorts = []int{80, 8000, 8080}

// layout is a kind of cache configuration.
type layout struct {
	name          string
	scenarioCount int
	// hasDedicatedOrigins gives scenarios their own origins, each restricted to one repository or servlet.
	hasDedicatedOrigins bool
	// hasSharedOrigins gives each service three origins for all repositories or servlets.
	hasSharedOrigins bool
	hasPresets       bool
	hasBasePaths     bool
	// hasOutages makes some shared hosts unreachable.
	hasOutages  bool
	uplinkFault uplinkFault
}

// layouts are used in rotation.
var layouts = []layout{
	{name: "dedicated-origins", scenarioCount: 24, hasDedicatedOrigins: true},
	{name: "presets", scenarioCount: 48, hasPresets: true},
	{name: "shared-origins", scenarioCount: 40, hasSharedOrigins: true},
	{name: "dedicated-origins", scenarioCount: 24, hasDedicatedOrigins: true},
	{name: "presets-with-outages", scenarioCount: 40, hasPresets: true, hasOutages: true},
	{name: "presets-and-origins", scenarioCount: 32, hasPresets: true, hasDedicatedOrigins: true, hasBasePaths: true},
	{name: "origins-with-base-paths", scenarioCount: 24, hasDedicatedOrigins: true, hasBasePaths: true},
	{name: "presets-without-uplink", scenarioCount: 8, hasPresets: true, uplinkFault: uplinkDropped},
}

// mirrorGroup is a set of shared mirrors, and what they hold.
type mirrorGroup struct {
	// name is the repositories' domain, or the servlet.
	name  string
	hosts []*host
}

type presetHost struct {
	name, alias string
	port        int
}

var (
	fnalPreset = presetHost{"cvmfs-s1fnal.opensciencegrid.org", "s1fnal-cvmfs.openhtc.io", 8000}
	bnlPreset  = presetHost{"cvmfs-s1bnl.opensciencegrid.org", "s1bnl-cvmfs.openhtc.io", 8000}
)

// presetGroups is a sample of the server lists that real clients have. The names resolve to this
// test's servers. All other presets get NXDOMAIN.
var presetGroups = []struct {
	service service
	name    string
	hosts   []presetHost
}{
	{serviceCVMFS, "cern.ch", []presetHost{{"cvmfs-stratum-one.cern.ch", "s1cern-cvmfs.openhtc.io", 8000}, fnalPreset, bnlPreset}},
	{serviceCVMFS, "egi.eu", []presetHost{{"cvmfs-egi.gridpp.rl.ac.uk", "s1ral-cvmfs.openhtc.io", 8000}, {"cvmfs01.nikhef.nl", "", 8000}}},
	{serviceCVMFS, "example.org", []presetHost{fnalPreset, bnlPreset}},
	{serviceCVMFS, "eessi.io", []presetHost{{"aws-eu-central-s1.eessi.science", "", 80}, {"azure-us-east-s1.eessi.science", "", 80}}},
	{serviceCVMFS, "computecanada.ca", []presetHost{{"cvmfs-s1-arbutus.computecanada.ca", "", 8000}, {"cvmfs-s1-beluga.computecanada.ca", "", 8000}}},
	{serviceCVMFS, "gsi.de", []presetHost{{"cvmfs-s1.gsi.de", "", 80}}},
	{serviceCVMFS, "galaxyproject.org", []presetHost{{"cvmfs1-psu0.galaxyproject.org", "", 80}, {"cvmfs1-iu0.galaxyproject.org", "", 80}}},
	{serviceFrontier, "atlr", []presetHost{{"v4f.cern.ch", "atlasfrontier-ai.cern.ch", 80}, {"v4fb.cern.ch", "atlasfrontier1-ai.cern.ch", 80}}},
	{serviceFrontier, "FrontierProd", []presetHost{{"cmsfrontier.cern.ch", "", 8000}, {"cmsfrontier1.cern.ch", "", 8000}, {"cmsfrontier2.cern.ch", "", 8000}}},
}

// generator builds sites. Its output depends on the seed alone.
type generator struct {
	random *rand.Rand
	site   *site
	groups map[service][]mirrorGroup
	// faultQueues hold each service's faults in random order, so that each is used before any is repeated.
	faultQueues map[service][]fault
}

// generateSites returns the first scenarioCount scenarios of a seed. A site is always generated
// completely, so that its spec does not depend on scenarioCount.
func generateSites(seed uint64, scenarioCount int) []*site {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), faultQueues: map[service][]fault{}}
	var sites []*site
	for firstIndex := 0; firstIndex < scenarioCount; firstIndex += g.site.layout.scenarioCount {
		g.site = &site{index: len(sites), layout: layouts[len(sites)%len(layouts)]}
		g.addSharedMirrors()
		for offset := range g.site.layout.scenarioCount {
			if generated := g.generateScenario(firstIndex + offset); generated.index < scenarioCount {
				g.site.scenarios = append(g.site.scenarios, generated)
			}
		}
		sites = append(sites, g.site)
	}
	return sites
}

func (g *generator) addSharedMirrors() {
	g.groups = map[service][]mirrorGroup{}
	if g.site.layout.hasSharedOrigins {
		for _, service := range []service{serviceCVMFS, serviceFrontier} {
			group := mirrorGroup{name: map[bool]string{true: "site.example", false: "atlr"}[service == serviceCVMFS]}
			for index := range 3 {
				origin := g.addHost(fmt.Sprintf("%s%d.mirror.example", service, index), roleMirror, service)
				origin.isShared = true
				group.hosts = append(group.hosts, origin)
			}
			g.groups[service] = append(g.groups[service], group)
		}
	}
	if !g.site.layout.hasPresets {
		return
	}
	hostsByName := map[string]*host{}
	for _, presets := range presetGroups {
		group := mirrorGroup{name: presets.name}
		for _, preset := range presets.hosts {
			if hostsByName[preset.name] == nil {
				added := g.addHost(preset.name, roleMirror, presets.service)
				added.alias, added.port, added.isPreset, added.isShared = preset.alias, preset.port, true, true
				if g.site.layout.hasOutages && g.drawPercent(30) {
					added.outage = drawOne(g, outageRefused, outageDropped, outageUnresolvable)
				}
				hostsByName[preset.name] = added
			}
			group.hosts = append(group.hosts, hostsByName[preset.name])
		}
		g.groups[presets.service] = append(g.groups[presets.service], group)
	}
}

func (g *generator) addHost(name string, role role, service service) *host {
	index := len(g.site.hosts)
	added := &host{
		name: name, address: fmt.Sprintf("198.18.%d.%d", index/250, 1+index%250), role: role, service: service,
		port: drawOne(g, 80, 8000),
	}
	if service == serviceCVMFS {
		added.basePath = defaultBasePath
	}
	g.site.hosts = append(g.site.hosts, added)
	return added
}

// drawPercent returns true with a probability of percent/100.
func (g *generator) drawPercent(percent int) bool { return g.random.IntN(100) < percent }

func drawOne[Value any](g *generator, values ...Value) Value {
	return values[g.random.IntN(len(values))]
}

func shuffleCopy[Value any](g *generator, values []Value) []Value {
	shuffled := make([]Value, len(values))
	for index, source := range g.random.Perm(len(values)) {
		shuffled[index] = values[source]
	}
	return shuffled
}
