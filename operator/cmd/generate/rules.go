package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

// codedRules name, by its message, the template in _rules.tpl that does a CEL rule's work.
var codedRules = map[string]string{
	"set cvmfs, frontier or both, or else http; write `cvmfs: {}` for the public Stratum 1s":                             "service",
	"a cache that is exposed outside the cluster must list its clients":                                                  "clients",
	"too small for storage.memory (64Mi at the least): the limit must be at least %dMi":                                  "memoryFit",
	"must not be over resources.limits.memory, which is 1Gi if neither it nor storage.memory is set":                     "memoryRequest",
	"needs storage.memory or resources.limits.memory":                                                                    "transient",
	"each value must be text of at most 256 characters, or a number of at most 2147483647; put larger numbers in quotes": "parameterValues",
	"a CacheProxy is a gateway or a site cache, never both: remove cvmfs and frontier, or http":                          "gatewayAlone",
	"a gateway contacts only its routes' origins":                                                                        "gatewayDestinations",
	"holds only CVMFS objects, so it needs cvmfs":                                                                        "diskService",
	"set only one of existingClaim, hostPath and claimPerReplica":                                                        "oneVolume",
	"storage.disk.existingClaim serves one replica: use claimPerReplica for more":                                        "claimReplicas",
	"needs engine Varnish: Squid has no VCL and none of these parameters":                                                "squidVarnish",
	"needs engine Varnish: Squid has no such store":                                                                      "squidTransient",
	"needs engine Varnish: the gateway's token checks are written in VCL":                                                "squidGateway",
	"needs engine Varnish: Squid cannot take TLS clients over a Unix socket":                                             "squidTLS",
	"each weight must be between 1 and 100":                                                                              "weights",
	"maxSkew and minDomains must be between 1 and 1000":                                                                  "spread",
	"needs type NodePort or LoadBalancer":                                                                                "nodePort",
	"needs type NodePort, LoadBalancer or HostPort":                                                                      "proxyProtocol",
	"set community or communitySecretRef, not both":                                                                      "community",
	"set generation or minGeneration, not both":                                                                          "oneGeneration",
	"generation and minGeneration need type Xeon":                                                                        "xeonGeneration",
	"is not a valid IPv6 address or range":                                                                               "ipv6",
	redundancyMessage:                                                                                                    "redundantAddress",
}

// The shapes of CEL rule that become data. A pattern with a backslash would need unescaping.
var (
	matchRule     = regexp.MustCompile(`^self\.matches\('([^'\\]*)'\)$`)
	keyRule       = regexp.MustCompile(`^self\.all\(key, (!?)key\.matches\('([^'\\]*)'\)\)$`)
	amountRule    = regexp.MustCompile(`^\[.*\]\.all\(size, size >= ([0-9.]+) && size <= ([0-9.]+)\)$`)
	messageFormat = regexp.MustCompile(`^'([^']*)'\.format\(.*`)
)

// quantityPattern is the CRD's, less the exponents that its CEL rules go on to refuse.
const quantityPattern = `^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`

// field is what _check.tpl needs to know of a field.
type field struct {
	Fields   map[string]*field     `json:"fields,omitempty"`
	Each     *field                `json:"each,omitempty"` // of a list's items or a map's values
	Required []string              `json:"required,omitempty"`
	Default  *apiextensionsv1.JSON `json:"default,omitempty"`
	IfNull   string                `json:"ifNull,omitempty"` // the message, if null is rejected
	Integer  bool                  `json:"integer,omitempty"`
	Minimum  *float64              `json:"minimum,omitempty"`
	Maximum  *float64              `json:"maximum,omitempty"`
	MaxSize  *int64                `json:"maxSize,omitempty"`
	Matches  []pattern             `json:"matches,omitempty"`
	Keys     []pattern             `json:"keys,omitempty"`
	Amount   *amount               `json:"amount,omitempty"`
	Coded    []coded               `json:"coded,omitempty"`
}

type pattern struct {
	Pattern string `json:"pattern"`
	Refuse  bool   `json:"refuse,omitempty"`
	Message string `json:"message"`
}

type amount struct {
	Minimum float64 `json:"minimum"`
	Maximum float64 `json:"maximum"`
	Message string  `json:"message"`
}

type coded struct {
	Name      string `json:"name"`
	FieldPath string `json:"fieldPath,omitempty"`
	Message   string `json:"message"`
}

// newField returns nil for a field that has nothing to check.
func newField(path string, props *schemaProps) *field {
	f := &field{
		Fields: map[string]*field{}, Required: props.Required, Default: props.Default,
		Integer: props.Type == "integer", Minimum: props.Minimum, Maximum: props.Maximum,
		MaxSize: cmp.Or(props.MaxLength, props.MaxItems, props.MaxProperties),
	}
	if isQuantity(props) {
		f.Matches = []pattern{{Pattern: quantityPattern, Message: "must be a quantity, such as 500m, 4 or 8Gi"}}
	} else if props.Pattern != "" {
		f.Matches = []pattern{{Pattern: props.Pattern, Message: oneLine("must match " + props.Pattern + " " + props.Description)}}
	}
	if props.Format == "int64" {
		// Helm reads every number as a float64, which holds larger ones too.
		limit := math.Nextafter(math.MaxInt64, 0)
		f.Minimum, f.Maximum = cmp.Or(f.Minimum, new(-limit)), cmp.Or(f.Maximum, &limit)
	}
	if props.Nullable {
		f.IfNull = document.NullFeatureMessage
	}
	for _, rule := range props.XValidations {
		if !isNullFeatureRule(rule) {
			f.add(path, rule)
		}
	}
	if each := element(props); each != nil {
		f.Each = newField(path+"[]", each)
	}
	for name, child := range props.Properties {
		if checked := newField(path+"."+name, &child); checked != nil {
			f.Fields[name] = checked
		}
	}
	if string(toYAML(f)) == "{}\n" {
		return nil
	}
	return f
}

func (f *field) add(path string, rule apiextensionsv1.ValidationRule) {
	message := ruleMessage(rule)
	if m := matchRule.FindStringSubmatch(rule.Rule); m != nil {
		f.Matches = append(f.Matches, pattern{Pattern: m[1], Message: message})
	} else if m := keyRule.FindStringSubmatch(rule.Rule); m != nil {
		f.Keys = append(f.Keys, pattern{Pattern: m[2], Refuse: m[1] == "!", Message: message})
	} else if m := amountRule.FindStringSubmatch(rule.Rule); m != nil {
		f.Amount = &amount{must(strconv.ParseFloat(m[1], 64)), must(strconv.ParseFloat(m[2], 64)), message}
	} else if name, ok := codedRules[message]; ok {
		// Rules on one field that share a message share a template.
		if c := (coded{name, rule.FieldPath, message}); !slices.Contains(f.Coded, c) {
			f.Coded = append(f.Coded, c)
		}
	} else {
		check(fmt.Errorf("%s: the charts lack the rule %q: write it in charts/v4cvmfs/templates/_rules.tpl and name it in codedRules", path, message))
	}
}

// ruleMessage is a rule's message, or the format of the one that it computes.
func ruleMessage(rule apiextensionsv1.ValidationRule) string {
	return cmp.Or(rule.Message, messageFormat.ReplaceAllString(rule.MessageExpression, "$1"))
}
