package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

var cvmfsProtocol = &protocol{
	service: plan.CVMFS, flag: "repository", field: "repositories", defaultBase: cvmfs.DefaultBase, knownNames: knownRepositories,
	discover: discoverRepository, read: readRepository,
	patternsOf: func(spec *v1alpha1.CacheProxySpec) (patterns [][]v1alpha1.NamePattern) {
		for _, o := range spec.CVMFS.Origins {
			patterns = append(patterns, o.Repositories)
		}
		return patterns
	},
}

// knownRepositories are on every Stratum 1 of their domain.
var knownRepositories = []string{"cvmfs-config.cern.ch", "config-egi.egi.eu", "config-osg.opensciencegrid.org", "software.eessi.io"}

func manifestPath(repository string) string {
	return cvmfs.DefaultBase + "/" + repository + cvmfs.ManifestFile
}

// CheckRepository fails unless a cache would take this for a repository's name.
func CheckRepository(name string) error {
	if path, ok := cvmfs.ParsePath(manifestPath(name)); !ok || path.Repository != name || name == "" {
		return fmt.Errorf("%q is not a repository's name, such as atlas.cern.ch", name)
	}
	return nil
}

// discoverRepository reads the server's own list, which not every one has.
func discoverRepository(ctx context.Context, s server, allowed func(string) bool) (string, error) {
	var body bytes.Buffer
	_, err := s.get(ctx, "/cvmfs/info/v1/repositories.json", maxText, &body)
	if origin.IsNotFound(err) {
		return firstFound(ctx, s, knownRepositories, allowed, manifestPath)
	}
	if err != nil {
		return "", err
	}
	var list struct{ Replicas, Repositories []struct{ Name string } }
	if json.Unmarshal(body.Bytes(), &list) != nil {
		return "", &fault{"gives something else for a Stratum 1's list of repositories", "Check its URL, or name a repository with --repository."}
	}
	var choice string
	for _, entry := range slices.Concat(list.Replicas, list.Repositories) {
		better := choice == "" || (slices.Contains(knownRepositories, entry.Name) && !slices.Contains(knownRepositories, choice))
		if better && CheckRepository(entry.Name) == nil && allowed(entry.Name) {
			choice = entry.Name
		}
	}
	return choice, nil
}

// readRepository fetches the manifest, and then the root catalog that it names.
func readRepository(ctx context.Context, s server, name string) (reading, error) {
	var manifest bytes.Buffer
	if _, err := s.get(ctx, manifestPath(name), cvmfs.MaxSignedSize+1, &manifest); err != nil {
		return reading{}, err
	}
	invalid := func(why string) (reading, error) {
		return reading{}, &fault{name + ": the manifest is not valid: " + why, "It is corrupt, or something else answers at this address. " + tellItsAdmins}
	}
	signed, err := cvmfs.ParseSigned(cvmfs.Manifest, manifest.Bytes())
	path := cvmfs.DefaultBase + "/" + name + signed.CatalogFile
	catalog, _ := cvmfs.ParsePath(path)
	switch {
	case err != nil:
		return invalid(err.Error())
	case signed.Repository != name:
		return invalid(fmt.Sprintf("it is that of %.100q", signed.Repository))
	case catalog.Kind != cvmfs.Object:
		return invalid("it names no root catalog")
	}
	check := catalog.Hash.NewCheck()
	a, err := s.get(ctx, path, math.MaxInt64, check)
	switch {
	case origin.IsNotFound(err):
		return reading{}, &fault{name + ": lacks the root catalog that its manifest names", "Its copy is incomplete. " + tellItsAdmins}
	case err != nil:
		return reading{}, err
	case !check.Matches():
		return reading{}, &fault{name + ": the root catalog does not match its hash", "It serves corrupt data, or something on the way changes it. " + tellItsAdmins}
	}
	return reading{a, fmt.Sprintf("revision %d and a sound root catalog", signed.Revision), signed.Revision}, nil
}
