package differential

import (
	"fmt"
	"slices"
)

// compareResults returns an error if the job through the cache did worse than the job through the
// reference Squid.
func (n *network) compareResults(scenario *scenario, reference, actual result) error {
	switch {
	case actual.err != nil && reference.err == nil && !isDecidedByTie(scenario, reference):
		return fmt.Errorf("the job failed (%w), but succeeded through Squid", actual.err)
	case actual.err != nil:
		return nil //nolint:nilerr // Both jobs have failed, which is no mismatch.
	case scenario.request != nil:
		if reference.err == nil && actual.data != reference.data {
			return fmt.Errorf("got %s, expected %s", actual.data.label, reference.data.label)
		}
		return nil
	case actual.data == reference.data || n.isAllowedData(scenario, reference, actual.data):
		return nil
	case reference.err != nil:
		return fmt.Errorf("got %s, which no named server may provide", actual.data.label)
	default:
		return fmt.Errorf("got %s, expected %s", actual.data.label, reference.data.label)
	}
}

// isDecidedByTie identifies a known difference. If every mirror's manifest is defective, the cache serves
// one and the client decides. So a client that names an unlisted host does not reach its backup proxy.
func isDecidedByTie(scenario *scenario, reference result) bool {
	hasMirror := func(matches func(fault) bool) bool {
		return slices.ContainsFunc(scenario.servers, func(server *server) bool { return server.role == roleMirror && matches(server.fault) })
	}
	return scenario.named[reference.serverIndex].role == roleUnlisted &&
		hasMirror(func(f fault) bool { return f.content >= contentMissingCatalog }) && !hasMirror(func(f fault) bool { return f.isTolerable })
}

// isAllowedData reports whether the cache may return data in place of the reference's.
//
// The client may have stopped at any server up to the one that served the reference. A destination
// must provide its own data. For any other name, a mirror may. A mirror's data must be no older than
// what the named mirror gave to the reference, unless that mirror is slow: the cache cannot
// distinguish it from one that never responds. A client that names the cache has selected no mirror,
// so it may get what any mirror holds now.
func (n *network) isAllowedData(scenario *scenario, reference result, data dataset) bool {
	candidates := scenario.named
	if reference.err == nil {
		candidates = candidates[:reference.serverIndex+1]
	}
	isOnMirror := slices.ContainsFunc(scenario.servers, func(server *server) bool {
		return server.role == roleMirror && n.hasHeld(server, data)
	})
	if scenario.form != formProxy && slices.ContainsFunc(scenario.servers, func(server *server) bool { return n.holdsNow(server, data) }) {
		return true
	}
	for index, named := range candidates {
		isReferenceSource := reference.err == nil && index == reference.serverIndex
		isOlder := isReferenceSource && data.timestamp < reference.data.timestamp
		switch {
		case n.hasHeld(named.server, data) && !isOlder:
			return true
		case !isOnMirror || named.role == roleDestination:
		case named.role == roleUnlisted || !isOlder || named.fault.delaysManifest:
			return true
		}
	}
	return false
}

func (n *network) hasHeld(server *server, data dataset) bool {
	return slices.Contains(n.servers[server].listDatasets(), data)
}

func (n *network) holdsNow(server *server, data dataset) bool {
	datasets := n.servers[server].listDatasets()
	return len(datasets) > 0 && datasets[len(datasets)-1] == data
}

func (s *runningServer) listDatasets() []dataset {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.datasets)
}
