package document

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/api/equality"
)

const head = "apiVersion: cacheproxy.dev/v1alpha1\nkind: CacheProxy\nmetadata: {name: site}\n"

func TestAWrongSpecIsRefusedWithItsFieldAndReason(t *testing.T) {
	for spec, want := range map[string]string{
		`{}`:                         "set cvmfs, frontier or both",
		`{cvmfs: }`:                  "line 4: spec.cvmfs: is empty, which means off",
		`{cvmfs: {}, replica: 2}`:    "spec.replica: Forbidden: unknown field",
		`{cvmfs: {}, replicas: "2"}`: "spec.replicas: must be a whole number, not text: write it without quotes",
		`{cvmfs: {origins: []}}`:     "spec.cvmfs.origins",
		`{cvmfs: {origins: [{url: "s1.example.org:8000"}]}}`:                         `spec.cvmfs.origins[0].url: Invalid value: "s1.example.org:8000": must be http://`,
		`{cvmfs: {origins: [{url: "http://s1/cvmfs?repository"}]}}`:                  "with no query",
		`{cvmfs: {origins: [{url: "http://s1:70000"}]}}`:                             "spec.cvmfs.origins[0].url",
		`{frontier: {origins: [{url: "http://f\"; }"}]}}`:                            "spec.frontier.origins[0].url",
		`{cvmfs: {}, site: "a\nb"}`:                                                  "spec.site",
		`{cvmfs: {}, access: {clients: [10.0.0.0/33]}}`:                              "spec.access.clients[0]",
		`{cvmfs: {}, access: {clients: ["1:2:3"]}}`:                                  "is not a valid IPv6 address",
		`{cvmfs: {}, access: {clients: [!10.9.0.0/16 ]}}`:                            "spec.access.clients[0]",
		`{cvmfs: {}, access: {destinations: ["*"]}}`:                                 "spec.access.destinations[0]",
		`{cvmfs: {}, expose: {type: NodePort}}`:                                      "spec.access.clients: Required value",
		`{cvmfs: {}, storage: {memory: 1Mi}}`:                                        "must be between 64Mi",
		`{cvmfs: {}, storage: {memory: 2GB}}`:                                        "spec.storage.memory",
		`{cvmfs: {}, storage: {transient: 2Gi}}`:                                     "needs storage.memory",
		`{cvmfs: {}, storage: {memory: 1000Mi}, resources: {limits: {memory: 1Gi}}}`: "must be at least 1460Mi",
		`{cvmfs: {}, resources: {limits: {memory: 128Mi}}}`:                          "must be at least 244Mi",
		`{cvmfs: {}, resources: {requests: {memory: 8Gi}}}`:                          "must not be over resources.limits.memory",
		`{cvmfs: {}, resources: {requests: {cpu: "1e1.5"}}}`:                         "spec.resources.requests.cpu",
		`{cvmfs: {}, varnish: {parameters: {cc_command: id}}}`:                       "run any code",
		`{cvmfs: {}, varnish: {parameters: {"a b": 1}}}`:                             "must be a parameter's name",
		`{cvmfs: {}, varnish: {parameters: {nuke_limit: 5000000000}}}`:               "put larger numbers in quotes",
		`{cvmfs: {}, placement: {cpu: {type: EPYC, generation: IceLake}}}`:           "need type Xeon",
		"\n  cvmfs: {}\n  cvmfs: {}":                                                 `"cvmfs" already set`,
	} {
		if _, err := Parse([]byte(head + "spec: " + spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got: %v\nwant: %s", spec, err, want)
		}
	}
}

func TestATypingSlipIsRefusedWithItsRemedy(t *testing.T) {
	for line, want := range map[string]string{
		`site: 2024`:                                     "spec.site: must be text, not a whole number: put it in quotes",
		`site: NO`:                                       "spec.site: must be text, not true or false: put it in quotes",
		`suspend: "true"`:                                "spec.suspend: must be true or false, not text: write it without quotes",
		`storage: {memory: 2 GB}`:                        `spec.storage.memory: "2 GB" is not a quantity: write it as 512Mi, 8Gi or 2G, with no space and no B`,
		`resources: {limits: {cpu: 0.5}}`:                "spec.resources.limits.cpu: must be a whole number or text, not a fraction: put it in quotes",
		`access: {clients: 10.0.0.0/8}`:                  "spec.access.clients: must be a list, not text: put it in [ ]",
		`access: {clients: [10.0.0.0/8, ! 10.9.0.0/16]}`: `line 7: spec.access.clients[1]: YAML removes an unquoted !: ` + exclusionAdvice,
		"access:\n    clients:\n    - !10.9.0.0/16":      `line 9: spec.access.clients[0]: YAML removes an unquoted !: ` + exclusionAdvice,
		`access: {deny: [!10.9.0.1, 10.9.0.2]}`:          "line 7: spec.access.deny[0]: takes an address or a range with no ! in front",
		"site: &empty\n  tls: *empty":                    "line 7: spec.tls: " + NullFeatureMessage,
		"<<: [{site: a}, {tls: }]":                       "line 7: spec.tls: " + NullFeatureMessage,
		`access: {destinations: [*.example.org]}`:        "yaml: line 7: did not find expected alphabetic or numeric character: put a value that starts with * in quotes",
		"monitoring:\n\tsnmp: {}":                        "yaml: line 8: found character that cannot start any token: indent with spaces, not tabs",
		"monitoring:\n    snmp:":                         "line 8: spec.monitoring.snmp: is empty, which means off: give it its fields or {} to turn it on, or else remove the line",
		"storage: {disk: {size: 1Gi, encryption: }}":     "line 7: spec.storage.disk.encryption: is empty, which means off: give it its fields or {} to turn it on, or else remove the line",
		"# caf\xe9 au lait":                              "yaml: invalid trailing UTF-8 octet: save the file as UTF-8",
	} {
		content := "---\n" + head + "spec:\n  cvmfs: {}\n  " + line + "\n"
		for _, content := range []string{content, strings.ReplaceAll(content, "\n", "\r\n")} {
			if _, err := Parse([]byte(content)); err == nil || err.Error() != want {
				t.Errorf("%q:\n got: %v\nwant: %s", content, err, want)
			}
		}
	}
}

func TestAFileMustHoldOneCacheProxy(t *testing.T) {
	good := head + "spec: {cvmfs: {}}\n"
	for content, want := range map[string]string{
		"":                    "holds 0",
		"cvmfs: {}":           "holds 0",
		good + "---\n" + good: "holds 2",
		strings.Replace(good, "v1alpha1", "v1", 1):             "must be cacheproxy.dev/v1alpha1",
		strings.Replace(good, "site", "My_Site", 1):            "metadata.name",
		strings.Replace(good, "{name: site}", "{}", 1):         "metadata.name: Required",
		strings.Replace(good, "site}", "site, lables: {}}", 1): "metadata.lables",
	} {
		if _, err := Parse([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got: %v\nwant: %s", content, err, want)
		}
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	clean := head + "spec:\n  cvmfs: {}\n  varnish:\n    vcl: |\n      sub vcl_recv {\n      }\n"
	want, err := Parse([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff---\n" + clean,
		"gzip":            string(compress(clean)),
		"UTF-16":          wide,
		"comments":        "# mine\n---\n" + clean + "---\n# the end\n",
		"other objects":   "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---\n" + clean,
		"empty blocks":    clean + "  frontier: null\n  access:\n  # clients: [10.0.0.0/8]\n",
		"in a list":       "kind: List\nitems:\n- kind: Secret\n- " + strings.ReplaceAll(clean, "\n", "\n  "),
		"with a status":   clean + "status: {replicas: 1}\n",
	} {
		if got, err := Parse([]byte(content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %+v", name, err, got)
		}
	}
}

func TestTheSamplesAreValid(t *testing.T) {
	samples, _ := filepath.Glob("../../../config/samples/*.yaml")
	if len(samples) < 2 {
		t.Fatalf("samples: %v", samples)
	}
	for _, sample := range samples {
		content, err := ReadFile(sample)
		if err == nil {
			_, err = ParseStrict(content)
		}
		if err != nil {
			t.Errorf("%s: %v", sample, err)
		}
	}
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := ReadFile("/dev/zero"); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Error(err)
	}
	if _, err := ReadFile(filepath.Join(t.TempDir(), "none")); !os.IsNotExist(err) {
		t.Error(err)
	}
}

func FuzzWhatIsAcceptedIsAcceptedAgainAsTheSame(f *testing.F) {
	f.Add(head + "spec: {cvmfs: {origins: [{url: 'http://S1/'}]}, access: {clients: [10.1.2.3/8, '!10.9.0.1']}, storage: {memory: 1Gi}}")
	f.Add("kind: List\nitems:\n- &a {kind: CacheProxy, spec: {frontier: , monitoring: {snmp: {sources: [! 1.2.3.4]}}}}\n- *a\n---\n")
	f.Add(gatewayOf(2))
	f.Add(head + "spec: &a {<<: [&b {cvmfs: {}}, *b], access: {deny: [10.9.0.1]}, tls: null}")
	f.Add("```yaml\nkind:\u00a0&a [*a]\n```")
	f.Fuzz(func(t *testing.T, content string) {
		first, err := Parse([]byte(content))
		if err != nil {
			if err.Error() == "" {
				t.Error("refused with no reason")
			}
			return
		}
		encoded, _ := json.Marshal(first)
		second, err := Parse(encoded)
		if err != nil || !equality.Semantic.DeepEqual(first.Spec, second.Spec) {
			t.Errorf("%v: %s", err, encoded)
		}
	})
}

func TestParseNamesPasteArtifact(t *testing.T) {
	const valid = head + "spec:\n  cvmfs: {}\n"
	for content, expected := range map[string]string{
		"```yaml\n" + valid + "```\n":                      "line 1, column 1: \"```\" is a Markdown code fence",
		valid + "~~~\n":                                    `line 6, column 1: "~~~" is a Markdown code fence`,
		strings.Replace(valid, "kind: ", "kind:\u00a0", 1): `line 2, column 6: "\u00a0" is a no-break space`,
		valid + "# a\u00a0b\n\u00a0\u00a0site: a\n":        `line 7, column 1: "\u00a0" is a no-break space`,
		valid + "  access: {deny: [10.0.0.1\u202f]}":       `line 6, column 27: "\u202f" is a no-break space`,
		valid + "  \u200bsite: a":                          `line 6, column 3: "\u200b" is an invisible character`,
		valid + "  site:\u3000a":                           `line 6, column 8: "\u3000" is an invisible character`,
		valid + "  site: \u201ca\u201d":                    `line 6, column 9: "\u201c" is a typographic dash or quote`,
	} {
		if _, err := Parse([]byte(content)); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%q:\n     got: %v\nexpected: %s", content, err, expected)
		}
	}
	if _, err := ParseStrict([]byte(valid + "  # a\u00a0b\n  extraAnnotations: {note: \"a\u00a0b\"}\n")); err != nil {
		t.Errorf("a valid file with no-break spaces: %v", err)
	}
}

func TestParseWarnsOfWhatParseStrictRejects(t *testing.T) {
	for fields, expected := range map[string]string{
		`networkPolicy: null`:                            "line 4: spec.networkPolicy: is empty",
		`storage: {disk: {size: 1Gi, encryption: ~}}`:    "line 4: spec.storage.disk.encryption: is empty",
		`access: {clients: [10.0.0.0/8, 10.0.0.7]}`:      "spec.access.clients[1]: 10.0.0.7 has no effect, because 10.0.0.0/8 already admits it. YAML has probably removed an unquoted !",
		`monitoring: {snmp: {sources: ["::1", "::/0"]}}`: "spec.monitoring.snmp.sources[0]: ::1 has no effect",
	} {
		content := []byte(head + "spec: {cvmfs: {}, " + fields + "}")
		var warning error
		if _, err := ParseWithWarnings(content, func(err error) { warning = err }); err != nil {
			t.Errorf("%s: %v", fields, err)
		}
		_, strictErr := ParseStrict(content)
		for _, err := range []error{warning, strictErr} {
			if err == nil || !strings.HasPrefix(err.Error(), expected) {
				t.Errorf("%s:\n     got: %v\nexpected: %s", fields, err, expected)
			}
		}
	}
}

func TestParseRejectsIntegerOutsideItsFormat(t *testing.T) {
	for placement, expected := range map[string]string{
		`tolerations: [{tolerationSeconds: 1e19}]`:                                                 "tolerationSeconds: the number is out of range",
		`topologySpreadConstraints: [{maxSkew: 5000000000, topologyKey: a, whenUnsatisfiable: b}]`: "maxSkew: the number is out of range",
	} {
		if _, err := Parse([]byte(head + "spec: {cvmfs: {}, placement: {" + placement + "}}")); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", placement, err, expected)
		}
	}
}
