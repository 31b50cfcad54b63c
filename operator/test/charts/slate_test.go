package charts_test

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

const spec2022 = `
spec:
  site: EXAMPLE-T2
  cvmfs:
    origins: [{url: "http://203.0.113.10:8000"}, {url: "http://[2001:db8:0:8421::244]:8000"}, {url: "http://s1.example.org:8000"}]
  access: {clients: [127.0.0.1, "::1", 192.0.2.0/24, 198.51.100.0/23]}
  storage: {memory: 32Gi}
  expose: {type: HostPort, port: 6081}
  monitoring: {snmp: {port: 3401}}
  placement: {nodeSelector: {varnish: cvmfs-slate}}
  resources: {requests: {cpu: "4", memory: 33Gi}, limits: {cpu: "48", memory: 48Gi}}
`

const spec2024 = `
SLATE: {Instance: {ID: instance_Xy-Z}}
spec:
  site: EXAMPLE_T2
  frontier: {origins: [{url: "http://frontier1.example.org:8000"}]}
  access: {clients: [192.0.2.0/24, "2001:db8::/32", "!192.0.2.7"]}
  storage: {memory: 24Gi, transient: 1Gi}
  expose: {type: HostPort, port: 6082}
  placement: {nodeSelector: {varnish: frontier-slate}}
  resources: {requests: {cpu: "4", memory: 33Gi}, limits: {memory: 48Gi}}
`

func TestSLATEValuesBuildWhatTheirSpecDoes(t *testing.T) {
	old, recent := readFile(t, "testdata/v4cvmfs-2022.yaml"), readFile(t, "testdata/v4a-2024.yaml")
	cases := []struct{ name, chart, slate, spec string }{
		{"v4cvmfs of 2022", v4cvmfs, old, spec2022},
		{"v4a of 2024", v4a, recent, spec2024},
		{"the same settings both ways", v4cvmfs, old + spec2022, spec2022},
		{"Varnish's units", v4a, "varnish_mem: 1.5gb\nvarnish_size: 1536 M\nvarnish_transient_mem: 104857600",
			"spec: {storage: {memory: 1536Mi, transient: '104857600'}}"},
		{"quotes dropped", v4a, "Site: 123\nnodeSelector: {cache: true, rack: 12000000, edge: ''}\nresources: {limits: {cpu: 0.5}}\nSLATE: {Cluster: {Name: a}}",
			"spec: {site: '123', placement: {nodeSelector: {cache: 'true', rack: '12000000', edge: ''}}, resources: {limits: {cpu: '0.5'}}}"},
		{"quotes added", v4a, "monitoring: {es: 'false', snmp: 'true'}\nspec: {replicas: '2', expose: {port: '3128'}}",
			"spec: {replicas: 2, expose: {port: 3128}, monitoring: {snmp: {}}}"},
		{"ATLAS's collector", v4a, "Instance: slate01\nmonitoring: {es: true}",
			"spec: {monitoring: {elasticsearch: {url: 'http://varnish.atlas-ml.org:80/', instance: slate01}}}"},
		{"another collector", v4a, "monitoring: {es: true}\nspec: {monitoring: {elasticsearch: {url: 'http://logs.example.org/'}}}",
			"spec: {monitoring: {elasticsearch: {url: 'http://logs.example.org/'}}}"},
		{"ports in hosts", v4a, "backends: [{host: a.example.org}, {host: 'b.example.org:81'}, {host: '[::2]', port: '82'}]",
			"spec: {frontier: {origins: [{url: 'http://a.example.org'}, {url: 'http://b.example.org:81'}, {url: 'http://[::2]:82'}]}}"},
		{"acl with access.deny", v4a, "acl: '\"192.0.2.0\"/24;'\nspec: {access: {deny: [192.0.2.7]}}", "spec: {access: {clients: [192.0.2.0/24], deny: [192.0.2.7]}}"},
		{"keys that change nothing", v4a, "ImageTag: latest\nacl:\nbackends: []\nmonitoring:\nports: {varnish_container_port: 80, snmp_port: 3401}", ""},
	}
	eachHelm(t, func(t *testing.T, h helm) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				got := h.render(t, c.chart, c.slate)
				got.delivered(t)
				if diff := h.render(t, c.chart, c.spec).diff(got); diff != "" {
					t.Errorf("(-from the spec +from SLATE's keys):\n%s", diff)
				}
			})
		}
	})
}

func TestWhatCannotBeTranslatedIsNamed(t *testing.T) {
	const clients = "acl: '\"192.0.2.1\";'\n"
	cases := []struct{ values, want string }{
		{`acl: "/* a\nb */\r\n\"192.0.2.1\";\n\"wn.example.org\";"`, `acl, line 4 ("wn.example.org";): "wn.example.org" is not an IP address`},
		{`acl: "\"192.0.2.1\"\n\"192.0.2.2\";"`, `acl, line 1 ("192.0.2.1"): an entry is`},
		{`acl: "\"192.0.2.1\";\n\"192.0.2.2\""`, `acl, line 2 ("192.0.2.2"): an entry is`},
		{`acl: 192.0.2.0/24;`, "acl, line 1 (192.0.2.0/24;): an entry is"},
		{`acl: '"192.0.2.0/24"/24;'`, "acl, line 1"},
		{`acl: '"192.0.2.1"; } sub vcl_recv { return (pipe); '`, "acl, line 1"},
		{`acl: '"192.0.2.1"; /* "192.0.2.2";'`, "acl, line 1"},
		{`acl: "\n\"192.0.2.0\"/33;"`, `(from acl, line 2): "192.0.2.0/33": must be an IP address`},
		{`acl: "# nobody"`, "acl: lists no address"},
		{`varnish_mem: 80%`, `varnish_mem: "80%" is not a size`},
		{`varnish_mem: 32`, `spec.storage.memory (from varnish_mem): "32": must be between 64Mi`},
		{"varnish_mem: 40G\nresources: {limits: {memory: 48Gi}}", "the limit must be at least 53408Mi"},
		{`resources: {limits: {cpu: "1e1.5"}}`, `(from resources.limits.cpu): "1e1.5": must be a quantity`},
		{`varnish_memory: 32G`, "varnish_memory"},
		{`Site: ` + strings.Repeat("a", 64), "spec.site (from Site): has 64 characters"},
		{`backends: [{host: a.example.org}, {host: "a b", port: 80}]`, "(from backends[1])"},
		{`backends: [{host: "a.example.org:81", port: 80}]`, "backends[0]: host"},
		{`ports: {varnish_port: 6081}`, "ports.varnish_port opens a port on the node, so acl"},
		{clients + `ports: {varnish_port: "70000"}`, "(from ports.varnish_port): 70000: must be between 1 and 65535"},

		{"varnish_mem: 32G\nvarnish_size: 24G", "varnish_size sets spec.storage.memory to 24Gi, but varnish_mem says 32Gi"},
		{"varnish_mem: 32G\nspec: {storage: {memory: 32G}}", "varnish_mem sets spec.storage.memory to 32Gi, but spec.storage.memory says 32G"},
		{"Site: a\nspec: {site: b}", "Site sets spec.site"},
		{clients + "spec: {access: {clients: [192.0.2.2]}}", "acl sets spec.access.clients"},
		{clients + "ports: {varnish_port: 6081}\nspec: {expose: {type: NodePort}}", "ports.varnish_port sets spec.expose.type to HostPort"},
		{"monitoring: {snmp: false}\nspec: {monitoring: {snmp: {}}}", "monitoring.snmp is false, but spec.monitoring.snmp turns it on"},
	}
	eachHelm(t, func(t *testing.T, h helm) {
		for _, c := range cases {
			t.Run(c.want, func(t *testing.T) { h.refuses(t, v4cvmfs, c.values, c.want) })
		}
	})
}

const oddACL = `# "198.51.100.1"; is gone
"192.0.2.0"/24; "2001:db8::/32";  // workers; "198.51.100.2";
! "192.0.2.7"; !"192.0.2.128" / 25;
"192.0.2.200";
/* "198.51.100.3";
   "198.51.100.4"; */ "10.1"; ("172.16.010.0/24"); (!"172.16.10.9"); !("2001:db8:1::"/48);
"203.0"
  /20
  ;
`

func TestAnACLAdmitsWhomVarnishWould(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		cache := h.render(t, v4cvmfs, encode(t, map[string]string{"acl": oddACL})).delivered(t)
		translated, err := acl.Parse(cache.Spec.Access.Clients)
		if err != nil {
			t.Fatal(err)
		}
		var requests strings.Builder
		for address := range strings.FieldsSeq(`192.0.2.1 192.0.2.7 192.0.2.129 192.0.2.200 192.0.3.1 198.51.100.1 198.51.100.2
			198.51.100.3 198.51.100.4 10.1.255.1 10.2.0.1 10.0.0.1 172.16.10.1 172.16.8.1 172.16.10.9 203.0.15.1 203.0.16.1
			2001:db8::1 2001:db8:1::1 2001:db9::1`) {
			fmt.Fprintf(&requests, "txreq -hdr \"address: %s\"\nrxresp\nexpect resp.reason == %t\n", address, translated.Allows(netip.MustParseAddr(address)))
		}
		script := filepath.Join(t.TempDir(), "acl.vtc")
		if err := os.WriteFile(script, fmt.Appendf(nil, `varnishtest "the original acl"
varnish v1 -jail "-jnone" -vcl {
	import std;
	backend default none;
	acl original {
%s	}
	sub vcl_recv { return (synth(200, "" + (std.ip(req.http.address, resolve = false) ~ original))); }
} -start
client c1 {
%s} -run
`, oddACL, &requests), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.CommandContext(t.Context(), "varnishtest", "-t", "300", script).CombinedOutput(); err != nil {
			t.Errorf("Varnish disagrees with %v: %v\n%s", cache.Spec.Access.Clients, err, out)
		}
	})
}

func TestSLATEACLMayHoldRedundantEntries(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		clients := h.render(t, v4cvmfs, `acl: '"192.0.2.0"/24; "192.0.2.7";'`).delivered(t).Spec.Access.Clients
		if fmt.Sprint(clients) != "[192.0.2.0/24 192.0.2.7]" {
			t.Errorf("clients = %v", clients)
		}
	})
}
