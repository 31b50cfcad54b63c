package origin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Scope says which servers can respond to a request.
type Scope int

// The scopes.
const (
	// Immutable content is verified, so the named server or any mirror can provide it.
	Immutable Scope = iota
	// Mirrored content comes from any mirror, or else from the named destination alone.
	Mirrored
	// NamedFirst is Mirrored, starting with the mirror that the client named.
	NamedFirst
	// PerServer content comes from the named server alone, if that may be contacted.
	PerServer
)

// Lookup describes a request for routing.
type Lookup struct {
	// Host is the server that the client named.
	Host          string
	IsDestination bool
	// Name is the repository or servlet, and Root its path in the client's URL.
	Name, Root string
	// DefaultBase is the protocol's directory for Name.
	DefaultBase string
	// MatchesAll ignores the patterns of the spec's origins, for a path that belongs to no repository.
	MatchesAll bool
	Scope      Scope
}

// Target is a server, and the path at which it has a repository or servlet.
type Target struct {
	*Server
	Root string
	// IsNamed is set for the server that the client named.
	IsNamed bool
	// IsSpeculative is set if the server is not expected to have the repository.
	IsSpeculative bool
	// IsDirect is set if the client's URL is used unchanged, since no mirror stands for it.
	IsDirect bool
	rank     rank
}

// IsSame reports whether two targets are one URL.
func (t Target) IsSame(other Target) bool { return *t.url == *other.url && t.Root == other.Root }

// IsPreferred reports whether the server was healthy, and not known to lack the repository, when it was routed.
func (t Target) IsPreferred() bool { return t.rank.tier < tierUnhealthy }

// rank orders targets: by tier, then by key.
type rank struct {
	tier tier
	key  int64
}

type tier int

// Within the last four tiers the oldest fault is first, so that retries rotate through the servers.
const (
	tierConfigured tier = iota // in the spec's order
	tierPreset                 // by probe RTT
	tierUnmeasured             // the named one first
	tierFallback               // the named one first
	tierDemoted
	tierUnhealthy
	tierDown
	tierAbsent
)

// Route returns the targets for a request, best first.
func (p *Pool) Route(lookup Lookup) []Target {
	named, index := p.findNamed(lookup)
	switch {
	case named.Server != nil && (lookup.Scope == PerServer || named.IsDirect && lookup.Scope != Immutable):
		return []Target{named}
	case named.IsDirect:
		mirrors := slices.DeleteFunc(p.rankMirrors(lookup, -1), func(target Target) bool { return target.IsSpeculative })
		return append([]Target{named}, mirrors...)
	}
	targets := p.rankMirrors(lookup, index)
	if position := slices.IndexFunc(targets, func(target Target) bool { return target.IsNamed }); position > 0 && lookup.Scope == NamedFirst {
		targets[0], targets[position] = targets[position], targets[0]
	}
	return targets
}

// GetFirstOrigin returns the first origin in the plan whose patterns cover the name, whatever its health.
func (p *Pool) GetFirstOrigin(lookup Lookup) []Target {
	for _, m := range p.mirrors {
		if m.Matches(lookup.Name) {
			return []Target{{Server: m.server, Root: m.GetRoot(lookup.DefaultBase, lookup.Name)}}
		}
	}
	return nil
}

// GetDestination returns the target for a host in access.destinations. Its Server is nil for any other.
func (p *Pool) GetDestination(host, root string) Target {
	if !p.plan.Destinations.Match(host) {
		return Target{}
	}
	server := &Server{&url.URL{Scheme: "http", Host: strings.ToLower(host)}, p.guard, p.destinations}
	return Target{Server: server, Root: root, IsNamed: true, IsDirect: true}
}

// findNamed returns the server that the client named, and its index in mirrors or -1. The target's
// Server is nil if that host may not be contacted for the request.
func (p *Pool) findNamed(lookup Lookup) (Target, int) {
	if lookup.IsDestination {
		return p.GetDestination(lookup.Host, lookup.Root), -1
	}
	address := plan.NormalizeHost(lookup.Host)
	// One host can be several origins: the address and then the path decide between them.
	best, bestScore := -1, 0
	for i, m := range p.mirrors {
		score := 0
		if m.server.address == address {
			score = 4
		} else if m.HasAlias(address) {
			score = 2
		}
		if score == 0 || !m.Preset && !lookup.MatchesAll && !m.Matches(lookup.Name) {
			continue
		}
		if m.GetRoot(lookup.DefaultBase, lookup.Name) == lookup.Root {
			score++
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return Target{}, -1
	}
	named := Target{Server: p.mirrors[best].server, Root: p.mirrors[best].GetRoot(lookup.DefaultBase, lookup.Name), IsNamed: true}
	if lookup.Root != named.Root && lookup.Root != lookup.DefaultBase+"/"+lookup.Name {
		named.Root, named.IsDirect = lookup.Root, true
	}
	return named, best
}

// rankMirrors lists the mirrors that have, or may have, the repository or servlet.
func (p *Pool) rankMirrors(lookup Lookup, namedIndex int) (targets []Target) {
	if lookup.Name == "" {
		return nil
	}
	now := time.Now()
	matches := make([]bool, len(p.mirrors))
	hasPresetMatch := false
	for i, m := range p.mirrors {
		matches[i] = m.Matches(lookup.Name) || lookup.MatchesAll && !m.Preset
		hasPresetMatch = hasPresetMatch || matches[i] && m.Preset
	}
	for i, m := range p.mirrors {
		isNamed, isCatchAll := i == namedIndex, m.CatchAll && !hasPresetMatch
		// The client's retries name this server's siblings, and wait for this fetch.
		isCatchAll = isCatchAll || hasPresetMatch && m.NamedOnly && namedIndex >= 0 && p.mirrors[namedIndex].NamedOnly
		// A preset that is in use may have been found to have the repository.
		if !matches[i] && !isNamed && !isCatchAll && (!m.Preset || m.NamedOnly || m.server.lastUsed.Load() == 0) {
			continue
		}
		target := Target{Server: m.server, Root: m.GetRoot(lookup.DefaultBase, lookup.Name), IsNamed: isNamed}
		known := target.setRank(m.Origin, matches[i], now)
		switch {
		case matches[i]:
			m.server.lastUsed.Store(now.UnixNano())
		case isNamed, known == present && p.service == plan.CVMFS, isCatchAll && known != absent:
		default:
			continue
		}
		if index := slices.IndexFunc(targets, target.IsSame); index >= 0 {
			targets[index].IsNamed = targets[index].IsNamed || isNamed
		} else {
			targets = append(targets, target)
		}
	}
	slices.SortStableFunc(targets, func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.rank.tier, b.rank.tier), cmp.Compare(a.rank.key, b.rank.key))
	})
	return targets
}

// setRank sets the target's rank and IsSpeculative, and returns whether the server has the repository.
func (t *Target) setRank(origin plan.Origin, matchesName bool, now time.Time) presence {
	t.mu.Lock()
	defer t.mu.Unlock()
	state, _ := t.roots.Peek(t.Root)
	known := state.getPresence(now)
	t.IsSpeculative = known == absent || !matchesName && known != present
	var namedFirst int64
	if t.IsNamed {
		namedFirst = -1
	}
	switch {
	case known == absent:
		t.rank = rank{tier: tierAbsent}
	case t.isDownAt(now):
		t.rank = rank{tierDown, t.lastFailure.UnixNano()}
	case t.isUnhealthy:
		t.rank = rank{tierUnhealthy, t.lastFailure.UnixNano()}
	case state.demotedUntil.After(now):
		t.rank = rank{tierDemoted, state.demotedAt.UnixNano()}
	case t.slowUntil.After(now):
		t.rank = rank{tierDemoted, t.slowUntil.Add(-ShortDemotion).UnixNano()}
	case t.IsSpeculative || origin.NamedOnly:
		t.rank = rank{tierFallback, cmp.Or(namedFirst, int64(cmp.Or(t.probeRTT, time.Hour)))}
	case !origin.Preset:
		t.rank = rank{tier: tierConfigured}
	case t.probeRTT == 0:
		t.rank = rank{tierUnmeasured, namedFirst}
	default:
		t.rank = rank{tierPreset, int64(t.probeRTT)}
	}
	return known
}
