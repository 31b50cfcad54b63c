package acl

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestTheLongestPrefixDecides(t *testing.T) {
	list, err := Parse([]string{"10.1.2.3/8", "! 10.9.0.0/16", "10.9.0.7", "192.0.2.0/24", "!192.0.2.0/24", "2001:DB8::/32"})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"10.200.0.1": true, "10.9.0.1": false, "10.9.0.7": true, "192.0.2.1": false, "11.0.0.1": false,
		"2001:db8::1": true, "::ffff:10.0.0.1": true, "2001:db9::1": false,
	} {
		if got := list.Allows(netip.MustParseAddr(address)); got != want {
			t.Errorf("Allows(%s) = %t", address, got)
		}
	}
}

func TestABadRuleIsNamed(t *testing.T) {
	for _, rule := range []string{"", "!", "localhost", "10.0.0.0/33", "10.0.0", "fe80::1%eth0", `10.0.0.1"; }`} {
		if _, err := Parse([]string{rule}); err == nil || !strings.Contains(err.Error(), "is not an IP address") {
			t.Errorf("Parse(%q): %v", rule, err)
		}
	}
}

func TestAnyOrderOfRulesGivesTheSameListAndTheLongestMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		return netip.AddrFrom4([4]byte{10, 0, byte(random.IntN(2)), byte(random.IntN(256))})
	}
	for range 300 {
		rules := make([]string, 1+random.IntN(12))
		for i := range rules {
			rules[i] = []string{"", "!"}[random.IntN(2)] + netip.PrefixFrom(address(), 22+random.IntN(6)).String()
		}
		list, err := Parse(rules)
		random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		if shuffled, _ := Parse(rules); err != nil || !slices.Equal(list, shuffled) {
			t.Fatalf("%v: the order matters, or %v", rules, err)
		}
		client, longest, want := address(), -1, false
		for _, rule := range rules {
			text, deny := strings.CutPrefix(rule, "!")
			if prefix := netip.MustParsePrefix(text); prefix.Contains(client) && (prefix.Bits() > longest || prefix.Bits() == longest && deny) {
				longest, want = prefix.Bits(), !deny
			}
		}
		if list.Allows(client) != want {
			t.Fatalf("%v: Allows(%s) = %t", rules, client, !want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"10.0.0.0/8", "!10.9.0.1", "::1", "2001:db8::1/32"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rule string) {
		list, err := Parse([]string{rule})
		if err != nil {
			return
		}
		prefix := list[0].Prefix
		if prefix != prefix.Masked() || strings.Trim(prefix.String(), "0123456789abcdef.:/") != "" {
			t.Errorf("%q became %s", rule, prefix)
		}
	})
}

func generateRules(random *rand.Rand, signs ...string) []string {
	rules := make([]string, random.IntN(8))
	for index := range rules {
		rules[index] = fmt.Sprintf("%s192.0.2.%d/%d", signs[random.IntN(len(signs))], random.IntN(64), 26+random.IntN(7))
	}
	return rules
}

func mustParse(t *testing.T, rules []string) List {
	t.Helper()
	list, err := Parse(rules)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestSubtractDeniesWhateverThePrefixLength(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		clients, denied := mustParse(t, generateRules(random, "", "", "!")), mustParse(t, generateRules(random, ""))
		list := clients.Subtract(denied)
		for lastByte := range byte(65) {
			address := netip.AddrFrom4([4]byte{192, 0, 2, lastByte})
			if expected := clients.Allows(address) && !denied.Allows(address); list.Allows(address) != expected {
				t.Fatalf("%v less %v: Allows(%s) = %t", clients, denied, address, !expected)
			}
		}
	}
}

func TestFindRedundantReportsOnlyRulesInsideAnAllowedRange(t *testing.T) {
	for rules, expected := range map[string]string{
		"10.0.0.0/8 10.0.0.7":                          "[{1 10.0.0.0/8}]",
		"10.9.0.7 10.9.0.0/16 10.1.2.3/8":              "[{0 10.9.0.0/16} {1 10.0.0.0/8}]",
		"::/0 2001:db8::1 10.0.0.1":                    "[{1 ::/0}]",
		"10.0.0.0/8 !10.9.0.0/16 10.9.1.0/24 10.9.1.1": "[{3 10.9.1.0/24}]",
		"10.0.0.0/8 !10.9.0.0/16 10.9.0.7":             "[]",
		"10.0.0.0/8 !10.0.0.0/8 10.0.0.7":              "[]",
		"10.0.0.0/8 10.0.0.7 !10.0.0.7":                "[]",
		"10.0.0.7 10.0.0.7/32":                         "[]",
	} {
		if found, err := FindRedundant(strings.Fields(rules)); err != nil || fmt.Sprint(found) != expected {
			t.Errorf("%s: got %v, %v; expected %s", rules, found, err, expected)
		}
	}
}
