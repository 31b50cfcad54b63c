package doctor

import (
	"fmt"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

func replicaFaults(s *snapshot.Snapshot) (faults []Finding) {
	fail := func(message, advice, detail string) {
		faults = append(faults, Finding{Failure, SubjectReplica, message, advice, detail})
	}
	switch {
	case s.Draining:
		fail("is shutting down", "Ask again when its successor runs.", "")
	case !s.Ready:
		fail("is not ready", "Unless it has just started, read its log.", s.Engine.Error)
	case !s.Engine.Up:
		fail("cannot read its engine's counters", "Read its log.", s.Engine.Error)
	}
	if rejected := s.Config.Rejected; rejected != nil {
		fail("rejected configuration "+rejected.Revision+", and runs an earlier one",
			"Mend the spec, or undo the edit. `cacheproxy check -f FILE` tries one out.", rejected.Message)
	}
	if s.Disk != nil && !s.Disk.Up {
		problem := "runs without its disk tier"
		if s.Disk.ReadOnly {
			problem = "cannot write to its disk tier"
		}
		fail(problem, "Check the volume's permissions and free space, and that no other pod uses it.", s.Disk.Error)
	}
	for _, certificate := range s.Certificates {
		if certificate.Error != "" {
			fail("cannot use the certificate in Secret "+certificate.Secret, "Mend the Secret. No restart is needed.", certificate.Error)
		}
	}
	return faults
}

// Faults are what a replica itself knows to be badly wrong.
func Faults(s *snapshot.Snapshot) []Finding {
	faults := replicaFaults(s)
	for _, group := range s.OriginGroups {
		if group.Healthy == 0 {
			message := fmt.Sprintf("no %s origin is healthy for %s; `doctor` says why", group.Service, group.Pattern)
			faults = append(faults, Finding{Level: Failure, Subject: SubjectReplica, Message: message})
		}
	}
	return faults
}

// State judges a replica by its own account. It leaves origins' health to an Exam.
func State(s *snapshot.Snapshot) []Finding {
	findings := replicaFaults(s)
	if len(findings) == 0 {
		findings = append(findings, Finding{Level: OK, Subject: SubjectReplica, Message: "is ready, and runs configuration " + s.Config.Applied})
	}
	if s.Config.RestartNeeded {
		findings = append(findings, Finding{
			Level: Warning, Subject: SubjectReplica, Message: "still has the sizes that it started with", Advice: "Restart it to apply the new ones. That empties it.",
		})
	}
	// These never fall, so they may tell of something that is long over.
	warn := func(subject string, count uint64, what, advice string) {
		if count > 0 {
			findings = append(findings, Finding{Level: Warning, Subject: subject, Message: fmt.Sprintf("%s: %d since the start", what, count), Advice: advice})
		}
	}
	warn(SubjectReplica, s.Engine.Restarts, "times that the engine died and lost its objects", "Its log says why.")
	warn(SubjectReplica, s.Refusals[engine.RefusedClient], "requests from addresses that are not in access.clients", "If they are your nodes, add them. monitoring.accessLog shows the addresses.")
	warn(SubjectReplica, s.Refusals[engine.RefusedOverload], "requests turned away for overload", "Look for a slow origin, or give the cache more memory or replicas.")
	warn(SubjectReplica, s.Engine.WorkspaceOverflows, "workspace overflows", "If varnish.vcl adds headers, raise workspace_client or workspace_backend in varnish.parameters.")
	warn(SubjectReplica, s.Outputs.DroppedLogLines, "access log lines dropped", "Whatever reads its standard output is too slow.")
	warn(SubjectReplica, s.Outputs.ElasticsearchFailures, "failed posts to Elasticsearch", "Check monitoring.elasticsearch.url.")
	warn(SubjectReplica, s.Replicas.Fallbacks, "misses whose owner among the replicas failed", "Outside rollouts, check that the replicas reach each other's peer port.")
	if s.Gateway != nil {
		warn(SubjectReplica, s.Gateway.TokenErrors, "token checks that failed", "The last one: "+s.Gateway.LastTokenError)
	}
	if s.Disk != nil {
		warn(SubjectReplica, s.Disk.Errors, "disk errors and damaged files", "Clients were not harmed. Its log says which they were.")
	}
	for _, o := range s.Origins {
		warn(o.Address, o.BadHashes, "answers that did not match their hash", "None was stored. Tell its admins.")
	}
	return findings
}
