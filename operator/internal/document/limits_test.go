package document

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func repeatFormat(format string, count int) string {
	var text strings.Builder
	for index := range count {
		text.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprint(index)))
	}
	return text.String()
}

func TestParseRejectsOversizedInputWithBoundedWorkAndOutput(t *testing.T) {
	const spec = head + "spec:\n  cvmfs: {}\n"
	longText := strings.Repeat("a", 1<<20)
	nestedAliases := []byte("a0: &a0 [x, x]\n")
	for level := range 60 {
		nestedAliases = fmt.Appendf(nestedAliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", level+1, level)
	}
	for name, test := range map[string]struct{ content, expected string }{
		"aliases of a long string": {spec + "  site: &a " + longText + "\n  access: {clients: [" + strings.Repeat("*a, ", 1000) + "]}", "aliases expanded"},
		"aliases in another kind":  {"a: &a " + longText + "\nb: [" + strings.Repeat("*a, ", 1000) + "]\n---\n" + spec, "aliases expanded"},
		"nested aliases":           {string(nestedAliases), "aliases expanded"},
		"recursive merge key":      {head + "spec: &a {<<: *a}", "line 4: the alias *a is inside its own anchor"},
		"list on one line":         {spec + "  access: {clients: [" + strings.Repeat("192.168.100.200, ", 230_000) + "]}", "spec.access.clients: has too many items: 230000"},
		"block list":               {spec + "  access:\n    clients:\n" + strings.Repeat("    - 10.0.0.1\n", 260_000), "spec.access.clients: has too many items: 260000"},
		"list of short items":      {spec + "  site: [" + strings.Repeat("a,", 2_000_000) + "]", "limit of 300000 keys and list items"},
		"many documents":           {strings.Repeat("---\n", 1_000_000), "limit of 300000 keys and list items"},
		"unknown keys":             {spec + repeatFormat("  k%d: 1\n", 9000), "unknown field\nfurther errors are omitted"},
		"too many keys":            {spec + repeatFormat("  k%d: 1\n", 250_000), "line 5: spec: has too many keys: 250001"},
		"duplicate keys":           {spec + strings.Repeat("  site: a\n", 9000), "further errors are omitted"},
		"long unknown key":         {spec + "  ? " + longText + "\n  : 1", "unknown field"},
		"unquoted exclusions":      {spec + "  access: {clients: [" + strings.Repeat("! 10.0.0.1, ", 9000) + "]}", "further errors are omitted"},
		"invalid routes":           {head + "spec: {http: {routes: [" + strings.Repeat("{host: 1, origins: ["+strings.Repeat("{url: a},", 8)+"]},", 5000) + "]}}", "further errors are omitted"},
		"list with no maxItems": {
			spec + "  placement: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + strings.Repeat("{topologyKey: a},", 50_000) + "]}}}",
			"has too many items: 50000",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := ParseStrict([]byte(test.content))
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), test.expected) || len(err.Error()) > 16<<10 {
				t.Errorf("got %.2000v\nexpected %q in at most 16 KiB", err, test.expected)
			}
			// This counts garbage too. Unlike a duration, it does not depend on the machine's load.
			if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > 512<<20 {
				t.Errorf("allocated %d MiB", allocatedBytes>>20)
			}
		})
	}
}

func TestParseAcceptsLargestGateway(t *testing.T) {
	origins := "[" + strings.Repeat(`{url: "http://a"}, `, 7) + `{url: "http://a"}]`
	auth := `{url: "http://b", cacheFor: 1s, copyHeaders: [` + repeatFormat("X%d, ", 15) + "Y1]}"
	buildRoutes := func(origins, auth string, count int) string {
		return repeatFormat("    - {host: app%d.example.org, pathPrefix: /a, timeout: 1s, origins: "+origins+", auth: "+auth+"}\n", count)
	}
	for name, routes := range map[string]string{
		"written out":  buildRoutes(origins, auth, 5000),
		"with aliases": buildRoutes("&origins "+origins, "&auth "+auth, 1) + buildRoutes("*origins", "*auth", 4999),
	} {
		if cache, err := ParseStrict([]byte(gatewayOf(0) + routes)); err != nil || len(cache.Spec.HTTP.Routes) != 5000 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestParseFallbacksLimitsAliasExpansion(t *testing.T) {
	content := "- &a {vcl: " + strings.Repeat("a", 1<<20) + "}\n"
	if blocks, err := ParseFallbacks([]byte(content + "- *a\n")); err != nil || len(blocks) != 2 {
		t.Errorf("%d blocks: %v", len(blocks), err)
	}
	if _, err := ParseFallbacks([]byte(content + strings.Repeat("- *a\n", 1000))); err == nil || !strings.Contains(err.Error(), "aliases expanded") {
		t.Error(err)
	}
}
