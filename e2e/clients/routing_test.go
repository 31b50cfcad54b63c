//go:build clients

package clients

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestCVMFSMountsRepositoriesOfEachPreset(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		serversByRepository := map[string]string{
			"atlas.cern.ch":          "cvmfs-stratum-one.cern.ch",
			"soft.computecanada.ca":  "cvmfs-s1-arbutus.computecanada.ca",
			"fairsoft.gsi.de":        "cvmfs-s1.gsi.de",
			"euclid.in2p3.fr":        "cceuclids1.in2p3.fr",
			"data.galaxyproject.org": "cvmfs1-psu0.galaxyproject.org",
		}
		for repository, name := range serversByRepository {
			replica := newReplica(publishRevision(repository, 3))
			sim.StartAt(t, f.addHost(name, replica)+":80", replica)
		}
		cache := f.startCache("cvmfs: {}")
		for repository, name := range serversByRepository {
			t.Run(repository, func(t *testing.T) {
				mountAndVerify(t, repository, getPublisher().EncodeMasterKey(), formatSettings("http://"+name+"/cvmfs/@fqrn@", cache.URL))
			})
		}
	})
}

func TestCVMFSUsesItsBackupProxyForAnUnlistedHost(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		preset, unlisted := newReplica(publishRevision("atlas.cern.ch", 3)), sim.NewStratum1()
		f.addHost("cvmfs-stratum-one.cern.ch", preset)
		f.addHost("s1.example.org", unlisted)
		readRepository(t, formatSettings(formatServerURL("s1.example.org"), f.startCache("cvmfs: {}").URL, f.startBackupProxy()))
		// The backup proxy adds X-Forwarded-For, and the cache does not.
		if slices.ContainsFunc(unlisted.Requests(), func(r sim.Request) bool { return r.Header.Get("X-Forwarded-For") == "" }) {
			t.Error("the cache contacted the unlisted host")
		}
	})
}

func TestClientsUseOriginsAndPresetsTogether(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.addHost("cvmfs-stratum-one.cern.ch", newReplica(publishRevision("atlas.cern.ch", 3)))
		f.addHost("s1.example.org", sim.NewStratum1())
		for _, name := range []string{"cmsfrontier.cern.ch", "f1.example.org"} {
			server, _ := answering(sim.Replay("good"))
			f.addHost(name, server)
		}
		cache := f.startCache(
			`cvmfs: {presets: true, origins: [{url: "http://s1.example.org:8000", repositories: ["*.example.org"]}]}`,
			`frontier: {presets: true, origins: [{url: "http://f1.example.org:8000", servlets: [SiteDB]}]}`)
		readRepository(t, asServer(cache))
		mountAndVerify(t, "atlas.cern.ch", getPublisher().EncodeMasterKey(), asServer(cache))
		query(t, "(serverurl="+cache.URL+"/SiteDB)")
		query(t, "(serverurl="+cache.URL+"/FrontierProd)")
	})
}

func TestCVMFSReadsADestinationWhileThePresetsAreDown(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		preset := sim.NewStratum1()
		preset.SetFault(sim.Hang())
		f.addHost("cvmfs-stratum-one.cern.ch", preset)
		f.addHost("s0.example.org", sim.NewStratum1())
		cache := f.startCache("cvmfs: {}", "access: {destinations: [s0.example.org]}")
		readRepository(t, formatSettings(formatServerURL("s0.example.org"), cache.URL))
		for _, request := range preset.Requests() {
			if strings.HasPrefix(request.URI, sim.Root+"/data/") {
				t.Fatalf("a preset that does not have the repository received %s", request.URI)
			}
		}
	})
}

func TestCVMFSGetsTheRevisionOfTheDestinationThatItNames(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		mirror := sim.NewStratum1()
		mirror.Lag()
		f.addHost("s1.example.org", mirror)
		f.addHost("s0.example.org", sim.NewStratum1())
		cache := f.startCache(`cvmfs: {origins: [{url: "http://s1.example.org:8000"}]}`, "access: {destinations: [s0.example.org]}")
		// This stores the mirror's manifest, whose revision lacks some of the files.
		cache.Get(sim.ManifestPath)
		readRepository(t, formatSettings(formatServerURL("s0.example.org"), cache.URL))
	})
}

func TestFrontierGetsTheRowsOfTheDestinationThatItNames(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		production, productionQueryCount := answering(sim.Replay("empty"))
		testServer, _ := answering(sim.Replay("good"))
		f.addHost("cmsfrontier.cern.ch", production)
		f.addHost("test.example.org", testServer)
		cache := f.startCache("frontier: {}", "access: {destinations: [test.example.org]}")
		for _, servlet := range []string{"FrontierProd", "TestDB"} {
			query(t, "(serverurl=http://test.example.org:8000/"+servlet+")(proxyurl="+cache.URL+")(failovertoserver=no)")
		}
		if count := productionQueryCount.Load(); count != 0 {
			t.Errorf("the preset received %d queries, expected 0", count)
		}
	})
}

func TestFrontierUsesItsBackupProxyForAnUnknownServlet(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		production, productionQueryCount := answering(sim.Replay("empty"))
		unlisted, _ := answering(sim.Replay("good"))
		f.addHost("cmsfrontier.cern.ch", production)
		f.addHost("test.example.org", unlisted)
		cache := f.startCache("frontier: {}")
		query(t, "(serverurl=http://test.example.org:8000/TestDB)(proxyurl="+cache.URL+")(backupproxyurl="+f.startBackupProxy()+")")
		if count := productionQueryCount.Load(); count != 0 {
			t.Errorf("the preset received %d queries, expected 0", count)
		}
	})
}

func TestFrontierGetsRowsFromItsOnlyServerWhenAnotherMirrorFailsLate(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		failing, _ := answering(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			sim.SlowQuery(time.Second, releaseAfter(3*time.Second), sim.Replay("error_late"))(w, r, healthy)
		})
		named, _ := answering(sim.Replay("good"))
		f.addHost("f1.example.org", failing)
		f.addHost("f2.example.org", named)
		cache := f.startCache(`frontier: {origins: [{url: "http://f1.example.org:8000"}, {url: "http://f2.example.org:8000"}]}`)
		query(t, "(serverurl=http://f2.example.org:8000/atlr)(proxyurl="+cache.URL+")(failovertoserver=no)")
	})
}
