package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cli/cluster"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/control"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/doctor"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// requestsInSeries is the most that one exam makes one after another.
const requestsInSeries = 11

type examination struct {
	options
	exam doctor.Exam
}

type diagnosis struct {
	Findings []doctor.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	var e examination
	command := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Fetch through a cache and from each origin, and say what is wrong",
		Long: `Fetch through a cache and from each origin, and say what is wrong.

With --url or --admin it looks from outside, as a client or a monitor would, and asks no origin itself.
The exit code is 1 if a check fails. Warnings alone give 0.`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(e.settle(command, args), e.check()); err != nil {
				return err
			}
			ctx, cancel := within(command.Context(), patience+requestsInSeries*e.exam.Timeout)
			defer cancel()
			r, err := e.run(ctx)
			if err != nil {
				return err
			}
			if err := show(command.OutOrStdout(), e.output, &r, describeDiagnoses); err != nil {
				return err
			}
			if failures := tally(&r, doctor.Failure); failures > 0 {
				return errors.New(plural(failures, "check") + " failed")
			}
			return nil
		},
	}
	e.addFlags(command)
	e.addAdminFlag(command)
	flags := command.Flags()
	e.url.defaultPort = plan.CachePort
	flags.Var(&e.url, "url", "the address that clients use, such as http://cache.example.org:6081")
	flags.StringArrayVar(&e.exam.Repositories, "repository", nil, "the `name` of a CVMFS repository to fetch; may be repeated")
	flags.StringArrayVar(&e.exam.Servlets, "servlet", nil, "the `name` of a Frontier servlet to ask; may be repeated")
	flags.DurationVar(&e.exam.Timeout, "timeout", 10*time.Second, "the limit on each request")
	command.MarkFlagsMutuallyExclusive("url", "state-dir")
	return command
}

func (e *examination) check() error {
	names := max(len(e.exam.Repositories), len(e.exam.Servlets))
	switch {
	case e.exam.Timeout <= 0 || e.exam.Timeout > time.Hour:
		return errors.New("--timeout must be more than 0, and at most 1h")
	case names > doctor.MaxNames:
		return fmt.Errorf("name at most %d repositories and as many servlets", doctor.MaxNames)
	case names > 0 && e.admin.URL != nil && e.url.URL == nil:
		return errors.New("nothing can be fetched through the admin port: add --url")
	}
	return checkNames(e.exam.Repositories, e.exam.Servlets)
}

func (e *examination) run(ctx context.Context) (report[diagnosis], error) {
	if e.url.URL != nil || e.admin.URL != nil {
		return e.fromOutside(ctx), nil
	}
	t, err := e.locate(ctx)
	if err != nil {
		return report[diagnosis]{}, err
	}
	args := append([]string{"doctor", "--timeout=" + e.exam.Timeout.String()}, nameFlags(e.exam.Repositories, e.exam.Servlets)...)
	r, err := ask(ctx, t, args, e.fromInside)
	if t.cache != nil {
		for i := range r.Replicas {
			addPodFindings(&r.Replicas[i], cluster.RanOutOfMemory(&t.cache.Pods[i]))
		}
	}
	return r, err
}

func (e *examination) fromInside(ctx context.Context, c *control.Client) (*diagnosis, error) {
	state, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	document, err := c.Document(ctx)
	if err != nil {
		return nil, err
	}
	e.exam.Transport, e.exam.URL = c.Fetcher()
	findings, err := e.exam.Inside(ctx, document)
	return &diagnosis{append(doctor.State(state), findings...)}, err
}

func (e *examination) fromOutside(ctx context.Context) report[diagnosis] {
	var d diagnosis
	name := e.admin.String()
	if e.admin.URL != nil {
		ctx, cancel := within(ctx, e.exam.Timeout)
		defer cancel()
		if state, err := control.Admin(e.admin.URL).Status(ctx); err != nil {
			d.Findings = []doctor.Finding{{Level: doctor.Failure, Subject: doctor.SubjectReplica, Message: err.Error(), Advice: "Check --admin, and networkPolicy.monitoringNamespaces."}}
		} else {
			d.Findings = doctor.State(state)
		}
	}
	if e.url.URL != nil {
		name = e.url.String()
		transport := &http.Transport{DisableCompression: true}
		defer transport.CloseIdleConnections()
		e.exam.Transport, e.exam.URL = transport, name
		d.Findings = append(d.Findings, e.exam.Outside(ctx)...)
	}
	return reportOf(name, &d)
}

// addPodFindings adds what only Kubernetes knows. Every replica then has a result.
func addPodFindings(r *replica[diagnosis], ranOutOfMemory bool) {
	if r.Result == nil {
		r.Result = &diagnosis{[]doctor.Finding{{
			Level: doctor.Failure, Subject: doctor.SubjectReplica, Message: r.Error, Advice: "`kubectl describe pod` and `kubectl logs` say more.",
		}}}
		r.Error = ""
	}
	if ranOutOfMemory {
		r.Result.Findings = append(r.Result.Findings, doctor.Finding{
			Level: doctor.Warning, Subject: doctor.SubjectReplica, Message: "was killed for want of memory", Advice: "Raise resources.limits.memory, or lower storage.memory.",
		})
	}
}

func tally(r *report[diagnosis], level doctor.Level) (n int) {
	for _, replica := range r.Replicas {
		for _, finding := range replica.Result.Findings {
			if finding.Level == level {
				n++
			}
		}
	}
	return n
}

var levelLabels = map[doctor.Level]string{doctor.OK: "ok", doctor.Warning: "WARN", doctor.Failure: "FAIL"}

func describeDiagnoses(r *report[diagnosis], p *page) {
	for _, replica := range r.Replicas {
		p.gap()
		if r.Namespace != "" {
			p.linef("%s/%s", r.Namespace, replica.Name)
		}
		width := 0
		for _, f := range replica.Result.Findings {
			width = max(width, len(f.Subject))
		}
		for _, f := range replica.Result.Findings {
			p.linef("%-4s  %-*s  %s", levelLabels[f.Level], width, f.Subject, f.Message)
			if f.Advice != "" {
				p.linef("%*s-> %s", width+8, "", f.Advice)
			}
			if f.Detail != "" {
				p.quote(f.Detail)
			}
		}
	}
	p.gap()
	if failures, warnings := tally(r, doctor.Failure), tally(r, doctor.Warning); failures+warnings > 0 {
		p.linef("%s and %s.", plural(failures, "failure"), plural(warnings, "warning"))
	} else {
		p.linef("Nothing is wrong.")
	}
}
