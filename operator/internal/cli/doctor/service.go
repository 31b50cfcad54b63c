package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// MaxNames is the most repositories, or servlets, in one exam.
	MaxNames = 16
	// slow is when a CVMFS client gives up on a proxy.
	slow = 5 * time.Second
)

// A protocol is what differs between CVMFS and Frontier. A name is a repository or a servlet.
type protocol struct {
	service plan.Service
	// flag names one on the command line, and field limits an origin to some.
	flag, field string
	// defaultBase is the directory of the names in a client's path.
	defaultBase string
	// knownNames select the presets that are examined when no name is given.
	knownNames []string
	// patternsOf gives that field for each of the spec's origins, in the case that it was written in.
	patternsOf func(*v1alpha1.CacheProxySpec) [][]v1alpha1.NamePattern
	// discover finds an allowed name that a server has, or none.
	discover func(ctx context.Context, s server, allowed func(string) bool) (string, error)
	// read does what a client does first, and checks the answers.
	read func(ctx context.Context, s server, name string) (reading, error)
}

// A reading is a good answer. Of several requests, it has the last one's.
type reading struct {
	answer
	summary  string
	revision uint64 // 0 for Frontier
}

// A service is one protocol's part of an exam.
type service struct {
	*protocol
	upstreams *plan.Upstreams
	patterns  [][]v1alpha1.NamePattern // of the spec's origins, which precede the presets
	names     []string
	cache     server
	transport http.RoundTripper // to origins
}

func (s *service) server(o plan.Origin) server {
	return server{subject: o.Address(), url: o.URL.String(), transport: s.transport, timeout: s.cache.timeout, locate: func(path string) string {
		name, file, _ := strings.Cut(strings.TrimPrefix(path, s.defaultBase+"/"), "/")
		return o.GetRoot(s.defaultBase, name) + "/" + file
	}}
}

func (s *service) allows(o plan.Origin, name string) bool {
	return slices.ContainsFunc(s.upstreams.Eligible(name), func(other plan.Origin) bool { return other.URL == o.URL })
}

func (s *service) examine(ctx context.Context) []Finding {
	var findings []Finding
	if len(s.names) == 0 {
		findings = s.chooseNames(ctx)
	}
	for _, finding := range slices.Concat(inParallel(s.names, func(name string) []Finding { return s.examineName(ctx, name) })...) {
		// An origin that is down fails in the same way for every name.
		if !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	// The admin cannot mend a built-in origin, and the cache passes over it.
	if len(s.names) > 0 {
		for i, f := range findings {
			isSubject := func(o plan.Origin) bool { return o.Address() == f.Subject }
			if index := slices.IndexFunc(s.upstreams.Origins, isSubject); f.Level == Failure && index >= 0 && s.upstreams.Origins[index].Preset {
				findings[i].Level, findings[i].Advice = Warning, "This built-in origin is passed over while others answer."
			}
		}
	}
	return findings
}

// chooseNames finds a name for each origin, and reports the origins that are left with none.
func (s *service) chooseNames(ctx context.Context) (findings []Finding) {
	type choice struct {
		name string
		err  error
	}
	origins := slices.DeleteFunc(slices.Clone(s.upstreams.Origins), func(o plan.Origin) bool {
		return o.Preset && !slices.ContainsFunc(s.knownNames, o.Matches)
	})
	choices := inParallel(origins, func(o plan.Origin) choice {
		if name := s.literal(o); name != "" {
			return choice{name: name}
		}
		name, err := s.discover(ctx, s.server(o), func(name string) bool { return s.allows(o, name) })
		return choice{name, err}
	})
	for _, c := range choices {
		if c.name != "" && !slices.Contains(s.names, c.name) && len(s.names) < MaxNames {
			s.names = append(s.names, c.name)
		}
	}
	for i, o := range origins {
		switch {
		case slices.ContainsFunc(s.names, func(name string) bool { return s.allows(o, name) }):
		case choices[i].err != nil:
			findings = append(findings, s.server(o).failure("looking for a "+s.flag, choices[i].err))
		default:
			findings = append(findings, Finding{
				Level: Warning, Subject: o.Address(), Message: "was not checked, for want of a " + s.flag + " to ask it for", Advice: "Name one with --" + s.flag + ".",
			})
		}
	}
	return findings
}

// literal is the first name that the spec spells out for an origin.
func (s *service) literal(o plan.Origin) string {
	for i, patterns := range s.patterns {
		for _, pattern := range patterns {
			if s.upstreams.Origins[i].URL == o.URL && !strings.Contains(string(pattern), "*") {
				return string(pattern)
			}
		}
	}
	return ""
}

// An outcome is one origin's answer for one name.
type outcome struct {
	reading
	server server
	err    error
}

func (s *service) examineName(ctx context.Context, name string) (findings []Finding) {
	outcomes := inParallel(s.upstreams.Eligible(name), func(o plan.Origin) outcome {
		r, err := s.read(ctx, s.server(o), name)
		return outcome{r, s.server(o), err}
	})
	var newest outcome
	for _, o := range outcomes {
		if o.err == nil && o.revision > newest.revision {
			newest = o
		}
	}
	for _, o := range outcomes {
		findings = append(findings, s.judge(name, o, newest))
	}
	return append(findings, throughCache(ctx, s.protocol, s.cache, name, newest))
}

func (s *service) judge(name string, o, newest outcome) Finding {
	f := Finding{Level: Warning, Subject: o.server.subject}
	switch {
	case origin.IsNotFound(o.err):
		f.Message, f.Advice = "does not have "+name, "The cache goes on to the next origin. To spare it that, set this one's `"+s.field+"`."
	case o.err != nil:
		return o.server.failure(name, o.err)
	case o.revision < newest.revision:
		f.Message, f.Advice = behind(name, o.reading, newest), "Some minutes' lag is normal. If it lasts, tell its admins, and take it out of origins."
	case o.wait > slow:
		f.Message, f.Advice = fmt.Sprintf("%s: took %s to answer", name, o.took()), "Clients give up that soon. Put a nearer origin first."
	default:
		f.Level, f.Message = OK, fmt.Sprintf("%s: %s, in %s", name, o.summary, o.took())
	}
	return f
}

func (a answer) took() time.Duration {
	return cmp.Or(a.wait.Round(time.Millisecond), time.Millisecond)
}

func behind(name string, r reading, newest outcome) string {
	return fmt.Sprintf("%s: gives revision %d, while %s has %d", name, r.revision, newest.server.subject, newest.revision)
}

// throughCache reads twice, since the second time must be a hit.
func throughCache(ctx context.Context, p *protocol, cache server, name string, newest outcome) Finding {
	r, err := p.read(ctx, cache, name)
	if err == nil && !r.hit() {
		r, err = p.read(ctx, cache, name)
	}
	f := Finding{Level: Warning, Subject: subjectCache}
	switch {
	case err != nil:
		return cache.failure(name, err)
	case r.revision < newest.revision:
		f.Message, f.Advice = behind(name, r, newest), "A manifest is kept for about a minute. If this lasts, take the lagging origin out of origins."
	case !r.hit():
		f.Message, f.Advice = name+": was fetched again, not served from memory", "The origin or varnish.vcl forbids storing it, or the store is too small for it."
	default:
		f.Level, f.Message = OK, fmt.Sprintf("%s: %s, as a hit", name, r.summary)
	}
	return f
}

// firstFound is the first allowed name whose path a server has.
func firstFound(ctx context.Context, s server, names []string, allowed func(string) bool, path func(string) string) (string, error) {
	for _, name := range names {
		if !allowed(name) {
			continue
		}
		if _, err := s.get(ctx, path(name), 0, &strings.Builder{}); err == nil {
			return name, nil
		} else if !origin.IsNotFound(err) {
			return "", err
		}
	}
	return "", nil
}
