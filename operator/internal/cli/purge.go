package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/control"
	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

type purge struct {
	options
	urls                   []purgeURL
	repositories, servlets []string
	all                    bool
}

// A purgeURL is in the plain form if it has no host.
type purgeURL struct{ host, path string }

func (u purgeURL) String() string {
	if u.host == "" {
		return u.path
	}
	return "http://" + u.host + u.path
}

type purged struct {
	Purged []purgeTarget `json:"purged"`
}

// A purgeTarget is a path and query, or the start of some.
type purgeTarget struct {
	Target string `json:"target"`
	Prefix bool   `json:"prefix"`
}

func purgeCommand() *cobra.Command {
	var p purge
	command := &cobra.Command{
		Use:   "purge [NAME] (URL... | --repository NAME | --servlet NAME | --all)",
		Short: "Drop URLs, a repository, a servlet or everything, on every replica",
		Long: `Drop URLs, a repository, a servlet or everything, on every replica.

A URL is in the proxy form, http://HOST/PATH, or the plain form, /PATH. Its path is dropped for every host.
Paths and names must be spelled as clients spell them, capitals included.
The exit code is 1 unless every replica confirms.`,
		RunE: func(command *cobra.Command, args []string) error {
			names, err := p.takeURLs(args)
			if err != nil {
				return err
			}
			if err := cmp.Or(p.settle(command, names), p.check()); err != nil {
				return err
			}
			r, err := p.run(command.Context())
			if err != nil {
				return err
			}
			return cmp.Or(show(command.OutOrStdout(), p.output, &r, describePurge), unconfirmed(&r))
		},
	}
	p.addFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(&p.repositories, "repository", nil, "drop all of the CVMFS repository with this `name`; may be repeated")
	flags.StringArrayVar(&p.servlets, "servlet", nil, "drop all answers of the Frontier servlet with this `name`; may be repeated")
	flags.BoolVar(&p.all, "all", false, "drop everything")
	return command
}

// net/url would normalise the path, and the cache does not.
var hostAndPath = regexp.MustCompile(`(?s)^(?:(?i:https?)://([^/?#]*))?(.*)$`)

// takeURLs returns the other arguments. A cache's name never holds a slash.
func (p *purge) takeURLs(args []string) (names []string, err error) {
	for _, arg := range args {
		if !strings.Contains(arg, "/") {
			names = append(names, arg)
			continue
		}
		parts := hostAndPath.FindStringSubmatch(arg)
		host, path := parts[1], parts[2]
		if len(path) > plan.MaxRequestSize {
			return nil, fmt.Errorf("a URL is longer than the %d bytes that a request may have", plan.MaxRequestSize)
		}
		if !strings.HasPrefix(path, "/") {
			return nil, fmt.Errorf("%q must be http://HOST/PATH or /PATH", arg)
		}
		p.urls = append(p.urls, purgeURL{host, path})
	}
	return names, nil
}

func (p *purge) check() error {
	switch named := len(p.urls) + len(p.repositories) + len(p.servlets); {
	case named == 0 && !p.all:
		return errors.New("say what to purge: URLs, --repository, --servlet or --all")
	case named > 0 && p.all:
		return errors.New("--all goes alone")
	}
	return checkNames(p.repositories, p.servlets)
}

func (p *purge) targets() (targets []purgeTarget) {
	if p.all {
		return []purgeTarget{{"/", true}}
	}
	for _, u := range p.urls {
		targets = append(targets, purgeTarget{u.path, false})
	}
	for _, name := range p.repositories {
		targets = append(targets, purgeTarget{"/cvmfs/" + name + "/", true})
	}
	for _, name := range p.servlets {
		targets = append(targets, purgeTarget{"/" + name + "/Frontier", true})
	}
	return targets
}

func (p *purge) run(ctx context.Context) (report[purged], error) {
	ctx, cancel := within(ctx, patience)
	defer cancel()
	t, err := p.locate(ctx)
	if err != nil {
		return report[purged]{}, err
	}
	args := append([]string{"purge", fmt.Sprint("--all=", p.all)}, nameFlags(p.repositories, p.servlets)...)
	for _, u := range p.urls {
		args = append(args, u.String())
	}
	return ask(ctx, t, args, p.here)
}

func (p *purge) here(ctx context.Context, c *control.Client) (*purged, error) {
	applied, err := c.Plan(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.checkServed(applied); err != nil {
		return nil, err
	}
	targets := p.targets()
	for _, target := range targets {
		if err := c.Purge(ctx, target.Target, target.Prefix); err != nil {
			return nil, fmt.Errorf("purging %s: %w", target, err)
		}
	}
	return &purged{targets}, nil
}

// checkServed refuses what the cache cannot hold. "Purged" would hide a slip, or the wrong cache.
func (p *purge) checkServed(applied *plan.Plan) error {
	hasCVMFS, hasFrontier := applied.CVMFS != nil, applied.Frontier != nil
	if len(p.repositories) > 0 && !hasCVMFS {
		return errors.New("this cache does not serve CVMFS")
	}
	if len(p.servlets) > 0 && !hasFrontier {
		return errors.New("this cache does not serve Frontier")
	}
	for _, u := range p.urls {
		_, isCVMFS := cvmfs.ParsePath(u.path)
		_, isFrontier := frontier.ParsePath(u.path)
		proxied := applied.Engine == v1alpha1.EngineSquid && applied.Destinations.Match(u.host)
		served := (hasCVMFS && isCVMFS) || (hasFrontier && isFrontier) || proxied || applied.Routes != nil
		if !served || strings.HasSuffix(u.path, "*") {
			return fmt.Errorf("%q is not a URL that this cache serves; for more than one object use --repository, --servlet or --all", u)
		}
	}
	return nil
}

func (t purgeTarget) String() string {
	switch {
	case !t.Prefix:
		return t.Target
	case t.Target == "/":
		return "everything"
	}
	return "all under " + t.Target
}

func describePurge(r *report[purged], p *page) {
	for _, replica := range r.Replicas {
		if replica.Result == nil {
			p.linef("%s: FAILED: %s", replica.Name, replica.Error)
			continue
		}
		for _, target := range replica.Result.Purged {
			p.linef("%s: purged %s", replica.Name, target)
		}
	}
}

func unconfirmed(r *report[purged]) error {
	if missing := len(r.Replicas) - len(answers(r)); missing > 0 {
		return fmt.Errorf("%d of %s did not confirm the purge", missing, plural(len(r.Replicas), "replica"))
	}
	return nil
}
