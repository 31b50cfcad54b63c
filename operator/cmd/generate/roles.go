package main

import (
	"os"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// roleRules are the operator's rights, split as its chart grants them.
type roleRules struct {
	Namespaced     []rbacv1.PolicyRule `json:"namespaced"`
	Nodes          []rbacv1.PolicyRule `json:"nodes"`
	LeaderElection []rbacv1.PolicyRule `json:"leaderElection"`
}

func operatorRules() roleRules {
	rules := roleRules{LeaderElection: readRules("config/rbac/leader_election_role.yaml")}
	for _, rule := range readRules("config/rbac/role.yaml") {
		// controller-gen merges the resources that have the same verbs.
		if i := slices.Index(rule.Resources, "nodes"); i >= 0 {
			rules.Nodes = append(rules.Nodes, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: []string{"nodes"}, Verbs: rule.Verbs})
			rule.Resources = slices.Delete(rule.Resources, i, i+1)
		}
		if len(rule.Resources) > 0 {
			rules.Namespaced = append(rules.Namespaced, rule)
		}
	}
	return rules
}

func readRules(path string) []rbacv1.PolicyRule {
	var role rbacv1.Role
	check(yaml.Unmarshal(must(os.ReadFile(path)), &role))
	return role.Rules
}
