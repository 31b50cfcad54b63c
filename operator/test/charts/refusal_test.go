package charts_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

const gateway = `http: {routes: [{host: a.example.org, origins: [{url: "http://a"}]}]}`

// badSpecs are the fields of a spec, and the field that each is refused for.
var badSpecs = []struct{ fields, field string }{
	{`replica: 2`, "replica"},
	{`replicas: 65`, "replicas"},
	{`replicas: 1.5`, "replicas"},
	{`engine: Nginx`, "engine"},
	{`access: {clients: []}`, "clients"},
	{`frontier: {origins: [{servlets: [atlr]}]}`, "spec.frontier.origins[0].url"},
	{`storage: {memory: 2GB}`, "spec.storage.memory"},
	{`site: "a\"b"`, "spec.site"},
	{`image: "a b"`, "spec.image"},
	{`imagePullSecrets: [{name: A}]`, "spec.imagePullSecrets[0].name"},
	{`frontier: {origins: [{url: "http://a.example.org/atlr?a"}]}`, "spec.frontier.origins[0].url"},
	{`upstream: {proxy: "http://a.example.org/path"}`, "spec.upstream.proxy"},
	{`frontier: {origins: [{url: "http://a.example.org", servlets: ["a/b"]}]}`, "spec.frontier.origins[0].servlets[0]"},
	{`upstream: {caBundle: /etc/ca.pem}`, "spec.upstream.caBundle"},
	{`access: {clients: [10.0.0.0/8, 10.0.0.0/33]}`, "spec.access.clients[1]"},
	{`access: {clients: ["1::2::3"]}`, "spec.access.clients[0]"},
	{`access: {deny: ["!10.0.0.1"]}`, "spec.access.deny[0]"},
	{`access: {clients: [10.0.0.0/8, 10.0.0.7]}`, "spec.access.clients"},
	{`monitoring: {snmp: {sources: [10.0.0.0/8, 10.0.0.7]}}`, "spec.monitoring.snmp.sources"},
	{`networkPolicy: `, "spec.networkPolicy"},
	{`storage: {disk: {size: 1Gi, encryption: null}}`, "spec.storage.disk.encryption"},
	{`http: {routes: [{host: a, origins: [{url: "http://a"}], auth: }]}`, "spec.http.routes[0].auth"},
	{`access: {destinations: ["http://a"]}`, "spec.access.destinations[0]"},
	{`storage: {memory: 63Mi}`, "spec.storage.memory"},
	{`storage: {memory: 1Gi, transient: 1000}`, "spec.storage.transient"},
	{`storage: {transient: 1Gi}`, "spec.storage.transient"},
	{`resources: {limits: {cpu: 5000}}`, "spec.resources.limits.cpu"},
	{`resources: {limits: {ephemeral-storage: 1Pi}}`, "spec.resources.limits.ephemeral-storage"},
	{`resources: {limits: {memory: 243Mi}}`, "spec.resources.limits.memory"},
	{`storage: {memory: 40Gi}, resources: {limits: {memory: 48Gi}}`, "spec.resources.limits.memory"},
	{`storage: {memory: 1000Mi, transient: 40Mi}, resources: {limits: {memory: 1572863999}}`, "spec.resources.limits.memory"},
	{`resources: {requests: {memory: 1025Mi}}`, "spec.resources.requests.memory"},
	{`resources: {requests: {memory: 3Gi}, limits: {memory: 3G}}`, "spec.resources.requests.memory"},
	{`expose: {type: NodePort}`, "spec.access.clients"},
	{`expose: {nodePort: 30000}`, "spec.expose.nodePort"},
	{`expose: {proxyProtocol: {from: [192.0.2.1]}}`, "spec.expose.proxyProtocol"},
	{`storage: {disk: {size: 1Ki}}`, "spec.storage.disk.size"},
	{`storage: {disk: {size: 1Gi, hostPath: ../cache}}`, "spec.storage.disk.hostPath"},
	{`storage: {disk: {size: 1Gi, hostPath: /cache, claimPerReplica: {}}}`, "spec.storage.disk"},
	{`storage: {disk: {size: 1Gi, existingClaim: a}}, replicas: 2`, "spec.replicas"},
	{`engine: Squid, varnish: {vcl: ""}`, "spec.varnish"},
	{`engine: Squid, storage: {memory: 1Gi, transient: 1Gi}`, "spec.storage.transient"},
	{`engine: Squid, tls: {certificates: [{name: a}]}`, "spec.tls"},
	{`http: {routes: [{host: "a:80", origins: [{url: "http://a"}]}]}`, "spec.http.routes[0].host"},
	{`http: {routes: [{host: a, origins: [{url: "http://a"}], auth: {url: "http://b", copyHeaders: ["a b"]}}]}`, "spec.http.routes[0].auth.copyHeaders[0]"},
	{gateway + `, engine: Squid`, "spec.http"},
	{gateway + `, frontier: {}`, "spec.http"},
	{gateway + `, access: {destinations: []}`, "spec.access.destinations"},
	{gateway + `, storage: {disk: {size: 1Gi}}`, "spec.storage.disk"},
	{`placement: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {}}]}}}`, "spec.placement.affinity"},
	{`placement: {affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, podAffinityTerm: {topologyKey: a}}]}}}`, "spec.placement.affinity"},
	{`placement: {topologySpreadConstraints: [{maxSkew: 1, minDomains: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}`, "spec.placement.topologySpreadConstraints"},
	{`placement: {tolerations: [{tolerationSeconds: 1e19}]}`, "tolerationSeconds"},
	{`extraLabels: {"a b": c}`, "spec.extraLabels"},
	{`extraLabels: {a: "b c"}`, "spec.extraLabels"},
	{`extraAnnotations: {"a b": c}`, "spec.extraAnnotations"},
	{`monitoring: {prometheus: {interval: 1h}}`, "spec.monitoring.prometheus.interval"},
	{`monitoring: {elasticsearch: {url: logstash}}`, "spec.monitoring.elasticsearch.url"},
	{`monitoring: {snmp: {community: a, communitySecretRef: {name: b, key: c}}}`, "spec.monitoring.snmp"},
	{`monitoring: {snmp: {communitySecretRef: {name: b, key: ..}}}`, "spec.monitoring.snmp.communitySecretRef.key"},
	{`placement: {cpu: {generation: IceLake, minGeneration: IceLake}}`, "spec.placement.cpu"},
	{`placement: {cpu: {type: EPYC, minGeneration: IceLake}}`, "spec.placement.cpu"},
	{`varnish: {parameters: {Debug: a}}`, "spec.varnish.parameters"},
	{`varnish: {parameters: {cc_command: a}}`, "spec.varnish.parameters"},
	{`varnish: {parameters: {max_restarts: 1}}`, "spec.varnish.parameters"},
	{`varnish: {parameters: {nuke_limit: 2147483648}}`, "spec.varnish.parameters"},
	{`varnish: {parameters: {feature: ` + strings.Repeat("a", 257) + `}}`, "spec.varnish.parameters"},
}

// asValues makes a spec of the fields, with `cvmfs: {}` unless they start as a gateway's.
func asValues(fields string) string {
	if strings.HasPrefix(fields, "http:") {
		return "spec: {" + fields + "}"
	}
	return "spec: {cvmfs: {}, " + fields + "}"
}

// ruleMessages are expressions for the messages of the CRD's CEL rules.
func ruleMessages(t *testing.T) map[string]*regexp.Regexp {
	t.Helper()
	messages := map[string]*regexp.Regexp{}
	eachField(t, func(_ string, props *apiextensionsv1.JSONSchemaProps) {
		for _, rule := range props.XValidations {
			format, _, _ := strings.Cut(strings.TrimPrefix(rule.MessageExpression, "'"), "'")
			message := cmp.Or(rule.Message, format)
			// Helm and `check` name the entry or the feature before these words, which a CEL rule cannot.
			for _, common := range []string{document.RedundancyCause, document.NullFeatureMessage} {
				if strings.HasSuffix(message, common) {
					message = common
				}
			}
			messages[message] = regexp.MustCompile("(?m)[:.] (" + strings.ReplaceAll(regexp.QuoteMeta(message), "%d", `\d+`) + ")$")
		}
	})
	return messages
}

func refusal(t *testing.T, fields string) string {
	t.Helper()
	_, err := document.ParseStrict([]byte(asDocument(asValues(fields))))
	if err == nil {
		t.Fatalf("the CRD accepts %s", fields)
	}
	return err.Error()
}

func TestHelmRefusesWhatTheCRDDoesInTheSameWords(t *testing.T) {
	messages := ruleMessages(t)
	eachHelm(t, func(t *testing.T, h helm) {
		for _, bad := range badSpecs {
			t.Run(fmt.Sprintf("%.60s", bad.fields), func(t *testing.T) {
				reasons := refusal(t, bad.fields)
				wantTexts(t, reasons, bad.field)
				texts := []string{bad.field}
				for _, message := range messages {
					if match := message.FindStringSubmatch(reasons); match != nil {
						texts = append(texts, match[1])
					}
				}
				h.refuses(t, v4cvmfs, asValues(bad.fields), texts...)
			})
		}
	})
}

func TestTheBadSpecsBreakEveryRule(t *testing.T) {
	t.Parallel()
	var reasons []string
	for _, bad := range badSpecs {
		reasons = append(reasons, refusal(t, bad.fields))
	}
	for text, message := range ruleMessages(t) {
		// No values can break this one, since each chart turns its own service on.
		if !strings.HasPrefix(text, "set cvmfs, frontier or both") && !message.MatchString(strings.Join(reasons, "\n")) {
			t.Errorf("no entry of badSpecs breaks the rule %q", text)
		}
	}
}

func TestHelmAndTheCRDRefuseTheSameIPv6Addresses(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	addresses := []string{`"::ffff:c000:201"`, `"0:0:0:0:0:FFFF::/96"`, `"::ffff:0:0:1"`}
	for range 400 {
		groups := make([]string, 2+random.IntN(8))
		for i := range groups {
			groups[i] = []string{"", "0", "ffff", "00A1"}[random.IntN(4)]
		}
		addresses = append(addresses, `"`+strings.Join(groups, ":")+`"`)
	}
	fields := "access: {clients: [" + strings.Join(addresses, ", ") + "]}"
	_, err := helm4.try(t, asValues(fields), templateArgs(v4cvmfs)...)
	if err == nil {
		t.Fatal("helm accepts them all")
	}
	accepted := 0
	for i, address := range addresses {
		field := fmt.Sprintf("spec.access.clients[%d]", i)
		_, crdErr := document.Parse([]byte(asDocument(asValues("access: {clients: [" + address + "]}"))))
		want := crdErr != nil
		if got := strings.Contains(err.Error(), field); got != want {
			t.Errorf("%s: refused by helm: %t, by the CRD: %t", address, got, want)
		}
		if !want {
			accepted++
		}
	}
	if accepted < 50 || accepted > 350 {
		t.Errorf("%d of the addresses are valid, which tests only one side", accepted)
	}
}

func TestASpecTooLargeForAConfigMapIsRefused(t *testing.T) {
	t.Parallel()
	route := `{host: a.example.org, origins: [{url: "http://a"}], auth: {url: "http://b/` + strings.Repeat("c", 1000) + `"}},`
	helm4.refuses(t, v4cvmfs, asValues("http: {routes: ["+strings.Repeat(route, 1000)+"]}"), "a ConfigMap holds 1048576")
}

func TestTextThatHelmWouldChangeIsRefused(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, text := range []string{`"a\Nb"`, `"# <no value>"`} {
			h.refuses(t, v4cvmfs, asValues("varnish: {vcl: "+text+"}"), "text that Helm would change")
		}
	})
}

func TestChartsRejectUnquotedExclusion(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for _, clients := range []string{
			"\n    - 192.0.2.0/24\n    - !192.0.2.7",
			"\n    - 192.0.2.0/24\n    - ! 192.0.2.7",
			"\n    - ! \"192.0.2.7\"\n    - 192.0.2.0/24",
			"[192.0.2.0/24, ! 192.0.2.128/25]",
			"['2001:db8::/32', ! '2001:db8::7']",
		} {
			h.refuses(t, v4cvmfs, "spec:\n  access:\n    clients: "+clients, "spec.access.clients", "an unquoted !")
		}
	})
}
