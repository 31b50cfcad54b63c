package main

import (
	"bytes"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/alerts"
	"cacheproxy.dev/cacheproxy/operator/internal/placement"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

type constants struct {
	Name      pattern             `json:"name"`
	Ports     map[string]int      `json:"ports"`
	Sizing    sizing              `json:"sizing"`
	Addresses map[string][]string `json:"addresses"`
}

type sizing struct {
	Factor        float64            `json:"factor"`
	Reserve       int64              `json:"reserve"`
	MinimumMemory float64            `json:"minimumMemory"`
	DefaultLimit  *resource.Quantity `json:"defaultLimit"`
}

type cpus struct {
	VendorLabel string            `json:"vendorLabel"`
	FamilyLabel string            `json:"familyLabel"`
	IDLabel     string            `json:"idLabel"`
	Models      []placement.Model `json:"models"`
}

// templateData is the cache charts' data, as named templates that each print YAML. It lies among the
// templates because the two charts share those and no other files.
func templateData(root *schemaProps) []byte {
	props := root.Properties["spec"]
	spec := newField("spec", &props)
	var file bytes.Buffer
	fmt.Fprintf(&file, "{{/* %s */}}\n", notice)
	define := func(name string, content []byte) {
		escaped := bytes.ReplaceAll(content, []byte("{{"), []byte(`{{"{{"}}`))
		fmt.Fprintf(&file, "\n{{- define \"cacheproxy.generated.%s\" }}\n%s{{ end }}\n", name, escaped)
	}
	define("constants", toYAML(newConstants(root, spec)))
	define("cpus", toYAML(cpus{placement.LabelVendor, placement.LabelFamily, placement.LabelID, placement.Models}))
	define("alerts", toYAML(alerts.Group("@NAMESPACE@", "@NAME@")))
	define("spec", toYAML(spec))
	return file.Bytes()
}

func newConstants(root *schemaProps, spec *field) constants {
	defaults := must(plan.New(&v1alpha1.CacheProxy{Spec: v1alpha1.CacheProxySpec{
		Monitoring: v1alpha1.Monitoring{SNMP: &v1alpha1.SNMP{}},
	}}))
	return constants{
		Name: nameRule(root),
		Ports: map[string]int{
			workload.PortCache: plan.CachePort, workload.PortProxy: plan.ProxyPort, workload.PortAdmin: plan.AdminPort,
			workload.PortTLS: plan.TLSPort, workload.PortPeer: plan.PeerPort, workload.PortSNMP: plan.SNMPPort,
		},
		Sizing: sizing{
			Factor: plan.MemoryFactor, Reserve: plan.MemoryReserve,
			MinimumMemory: spec.Fields["storage"].Fields["memory"].Amount.Minimum,
			DefaultLimit:  resource.NewQuantity(plan.DefaultMemoryLimit, resource.BinarySI),
		},
		Addresses: map[string][]string{"clients": prefixes(defaults.Clients), "snmp": prefixes(defaults.SNMP.Sources)},
	}
}

var rootRule = regexp.MustCompile(`^self\.metadata\.name\.matches\('([^'\\]*)'\)$`)

func nameRule(root *schemaProps) pattern {
	rule := root.XValidations[0]
	match := rootRule.FindStringSubmatch(rule.Rule)
	if match == nil || len(root.XValidations) > 1 {
		check(fmt.Errorf("of the rules on a whole CacheProxy, the charts know only one of the form %s", rootRule))
	}
	return pattern{Pattern: match[1], Message: rule.Message}
}

func prefixes(list acl.List) []string {
	texts := make([]string, len(list))
	for i, rule := range list {
		texts[i] = rule.Prefix.String()
	}
	return texts
}
