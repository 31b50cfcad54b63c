//go:build clients

package clients

import (
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const twoOriginsSpec = `cvmfs: {origins: [{url: "http://s1.example.org:8000"}, {url: "http://s2.example.org:8000"}]}`

// invalidRevisions builds revisions that are later than revision 3, and that no client can mount.
var invalidRevisions = map[string]func() sim.Revision{
	"no root catalog": func() sim.Revision {
		return getPublisher().Publish(sim.Repository, 4, time.Now(), sim.Compress([]byte("never uploaded"))).OmitCatalog()
	},
	"corrupt signature": func() sim.Revision { return publishRevision(sim.Repository, 4).CorruptSignature() },
	"other repository": func() sim.Revision {
		revision := publishRevision(sim.Repository, 4)
		revision.Manifest = publishRevision("other.example.org", 4).Manifest
		return revision
	},
}

// waitForManifestExpiry outlasts a max-age of 1 s.
func waitForManifestExpiry() { time.Sleep(3 * time.Second) }

func TestCVMFSMountsAlthoughOneOriginHasAnInvalidLaterRevision(t *testing.T) {
	for name, buildRevision := range invalidRevisions {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				f.addHost("s1.example.org", newReplica(buildRevision()))
				f.addHost("s2.example.org", newReplica(publishRevision(sim.Repository, 3)))
				cache := f.startCache(twoOriginsSpec)
				mountAndVerify(t, sim.Repository, getPublisher().EncodeMasterKey(), formatSettings(formatServerURL("s2.example.org"), cache.URL))
			})
		})
	}
}

func TestCVMFSMountsAfterTheOnlyOriginWithdrawsAnInvalidRevision(t *testing.T) {
	for name, buildRevision := range invalidRevisions {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				origin := newReplica(buildRevision())
				origin.SetMaxAge(1)
				f.addHost("s1.example.org", origin)
				cache := f.startCache(cvmfsOriginSpec)
				// The cache may return the invalid manifest or an error.
				_, _ = cache.Fetch(sim.ManifestPath)
				origin.PutRevision(publishRevision(sim.Repository, 3))
				waitForManifestExpiry()
				mountAndVerify(t, sim.Repository, getPublisher().EncodeMasterKey(), asProxy(cache))
			})
		})
	}
}

func TestCVMFSMountsARecreatedRepository(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		origin := newReplica(publishRevision(sim.Repository, 50))
		origin.SetMaxAge(1)
		f.addHost("s1.example.org", origin)
		f.addHost("s2.example.org", origin)
		cache := f.startCache(twoOriginsSpec)
		mountAndVerify(t, sim.Repository, getPublisher().EncodeMasterKey(), asProxy(cache))

		publisher := sim.NewPublisher(time.Now())
		origin.PutRevision(publisher.Publish(sim.Repository, 1, time.Now(), sim.ReadRootCatalog()))
		waitForManifestExpiry()
		mountAndVerify(t, sim.Repository, publisher.EncodeMasterKey(), asProxy(cache))
	})
}
