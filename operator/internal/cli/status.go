package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/operator/internal/cli/control"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/doctor"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

func statusCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show a cache's replicas, hit rate, memory, origins and client settings",
		Long: `Show a cache's replicas, hit rate, memory, origins and client settings.

NAME is a CacheProxy or a Helm release, and may be left out if the namespace has one cache.
The exit code is 1 if a replica does not answer, is not ready, has rejected its configuration,
lacks its disk tier or a certificate, or has no healthy origin for some repositories or servlets.`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.settle(command, args); err != nil {
				return err
			}
			ctx, cancel := within(command.Context(), patience)
			defer cancel()
			t, snapshots, err := o.readSnapshots(ctx)
			if err != nil {
				return err
			}
			s := status{report: snapshots}
			if o.admin.URL == nil {
				s.Clients = t.clientSettings(ctx, s.services())
			}
			s.findProblems()
			if err := show(command.OutOrStdout(), o.output, &s, (*status).describe); err != nil || len(s.Problems) == 0 {
				return err
			}
			return errors.New("found " + plural(len(s.Problems), "problem"))
		},
	}
	o.addFlags(command)
	o.addAdminFlag(command)
	return command
}

func (o *options) readSnapshots(ctx context.Context) (*target, report[snapshot.Snapshot], error) {
	t, err := o.locate(ctx)
	if err != nil {
		return nil, report[snapshot.Snapshot]{}, err
	}
	r, err := ask(ctx, t, []string{"status"}, func(ctx context.Context, c *control.Client) (*snapshot.Snapshot, error) { return c.Status(ctx) })
	if err == nil && t.cache == nil {
		r.Name, r.Replicas[0].Name = r.Replicas[0].Result.Name, r.Replicas[0].Result.Instance
	}
	return t, r, err
}

type status struct {
	report[snapshot.Snapshot]
	Clients  *clientSettings `json:"clients,omitempty"`
	Problems []problem       `json:"problems"`
}

type problem struct {
	Replica string `json:"replica"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

func (s *status) services() []plan.Service {
	var services []plan.Service
	for _, answer := range answers(&s.report) {
		services = append(services, answer.Services...)
	}
	slices.Sort(services)
	return slices.Compact(services)
}

func (s *status) findProblems() {
	s.Problems = []problem{}
	for _, replica := range s.Replicas {
		if replica.Result == nil {
			s.Problems = append(s.Problems, problem{Replica: replica.Name, Message: replica.Error})
			continue
		}
		for _, fault := range doctor.Faults(replica.Result) {
			s.Problems = append(s.Problems, problem{replica.Name, fault.Message, fault.Detail})
		}
	}
}

func (s *status) describe(p *page) {
	var replicas [][]string
	ready := 0
	for _, replica := range s.Replicas {
		replicas = append(replicas, replicaRow(replica))
		if stateOf(replica.Result) == stateReady {
			ready++
		}
	}
	heading := fmt.Sprintf("%s: %d of %s ready", s.title(), ready, plural(len(s.Replicas), "replica"))
	if all := answers(&s.report); len(all) > 0 {
		heading += fmt.Sprintf(" (cacheproxy %s, %s)", all[0].Version, strings.TrimSpace(all[0].Engine.Name+" "+all[0].Engine.Version))
	}
	p.linef("%s", heading)
	p.table([]string{"REPLICA", "STATE", "AGE", "REQUESTS", "HITS", "STORED", "OBJECTS", "RESIDENT", "CONFIGURATION"}, replicas)
	p.table([]string{"SERVICE", "REQUESTS", "HITS", "BYTE HITS", "SENT", "ERRORS"}, s.serviceRows())

	if rows := s.diskRows(); len(rows) > 0 {
		p.table([]string{"DISK OF", "STORED", "OBJECTS", "HITS", "ERRORS"}, rows)
	}
	if rows := s.readAheadRows(); len(rows) > 0 {
		p.table([]string{"READ-AHEAD OF", "FETCHED", "USED", "BYTES USED", "CATALOGS", "SKIPPED"}, rows)
	}

	var origins [][]string
	for _, o := range mergeOrigins(answers(&s.report)) {
		origins = append(origins, []string{o.Address, string(o.Service), o.health(), latency(o.Latency), count(o.Requests), count(o.Errors), count(o.BadHashes), o.LastError})
	}
	p.table([]string{"ORIGIN", "SERVICE", "HEALTH", "LATENCY", "REQUESTS", "ERRORS", "BAD HASHES", "LAST ERROR"}, origins)

	if s.Clients != nil {
		s.Clients.describe(p)
	}
	if len(s.Problems) > 0 {
		p.gap()
		p.linef("Problems")
	}
	for _, problem := range s.Problems {
		p.linef("  %s: %s", problem.Replica, problem.Message)
		if problem.Detail != "" {
			p.quote(problem.Detail)
		}
	}
}

const stateReady = "ready"

func stateOf(s *snapshot.Snapshot) string {
	switch {
	case s == nil:
		return "no answer"
	case s.Draining:
		return "draining"
	case s.Ready:
		return stateReady
	}
	return "not ready"
}

func replicaRow(replica replica[snapshot.Snapshot]) []string {
	s := replica.Result
	if s == nil {
		return []string{replica.Name, stateOf(s)}
	}
	configuration := cmp.Or(s.Config.Applied, "fallback")
	if s.Config.Rejected != nil {
		configuration += ", rejected " + s.Config.Rejected.Revision
	}
	if s.Config.RestartNeeded {
		configuration += ", needs a restart"
	}
	total := s.Total()
	used, capacity := s.Engine.Memory()
	return []string{
		replica.Name, stateOf(s), age(s.Time.Sub(s.Started)), count(total.Requests), share(total.Hits, total.Requests),
		size(used) + "/" + size(capacity), count(s.Engine.Objects), size(s.Process.Memory), configuration,
	}
}

func (s *status) diskRows() (rows [][]string) {
	for _, replica := range s.Replicas {
		if replica.Result != nil && replica.Result.Disk != nil {
			d := replica.Result.Disk
			rows = append(rows, []string{replica.Name, size(d.Used) + "/" + size(d.Size), count(d.Objects), share(d.Hits, d.Hits+d.Misses), count(d.Errors)})
		}
	}
	return rows
}

// readAheadRows leaves out the replicas where it has had nothing to do.
func (s *status) readAheadRows() (rows [][]string) {
	for _, replica := range s.Replicas {
		if replica.Result == nil || replica.Result.ReadAhead == nil {
			continue
		}
		if r := replica.Result.ReadAhead; r.Fetched+r.Catalogs+r.SkippedCatalogs > 0 {
			rows = append(rows, []string{replica.Name, count(r.Fetched), share(r.Used, r.Fetched), share(r.UsedBytes, r.FetchedBytes), count(r.Catalogs), count(r.SkippedCatalogs)})
		}
	}
	return rows
}

func (s *status) serviceRows() [][]string {
	totals := map[plan.Service]snapshot.Traffic{}
	for _, answer := range answers(&s.report) {
		for service, traffic := range answer.Traffic {
			totals[service] = totals[service].Plus(traffic)
		}
	}
	var rows [][]string
	for _, service := range slices.Sorted(maps.Keys(totals)) {
		t := totals[service]
		rows = append(rows, []string{string(service), count(t.Requests), share(t.Hits, t.Requests), share(t.HitBytes, t.BytesOut), size(t.BytesOut), count(t.Errors)})
	}
	return rows
}
