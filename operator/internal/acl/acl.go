// Package acl normalises lists of address rules, so that every consumer reads them alike.
package acl

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
)

// Rule allows or denies a range.
type Rule struct {
	Prefix netip.Prefix
	Deny   bool
}

// List holds each range once, longest prefix first. Its first match is therefore also its longest.
type List []Rule

// Parse reads rules of the forms "10.0.0.0/8", "10.1.2.3" and "!10.9.0.0/16". Host bits are
// cleared, and a range that is both allowed and denied is denied.
func Parse[S ~string](rules []S) (List, error) {
	denied := map[netip.Prefix]bool{}
	for _, rule := range rules {
		parsed, err := parseRule(string(rule))
		if err != nil {
			return nil, err
		}
		denied[parsed.Prefix] = denied[parsed.Prefix] || parsed.Deny
	}
	return newList(denied), nil
}

func newList(denied map[netip.Prefix]bool) List {
	list := make(List, 0, len(denied))
	for prefix, deny := range denied {
		list = append(list, Rule{Prefix: prefix, Deny: deny})
	}
	slices.SortFunc(list, func(a, b Rule) int {
		return cmp.Or(b.Prefix.Bits()-a.Prefix.Bits(), a.Prefix.Addr().Compare(b.Prefix.Addr()))
	})
	return list
}

func parseRule(rule string) (Rule, error) {
	text, deny := strings.CutPrefix(rule, "!")
	prefix, err := parsePrefix(strings.TrimSpace(text))
	if err != nil {
		return Rule{}, fmt.Errorf("%q is not an IP address or a CIDR range: %w", rule, err)
	}
	return Rule{Prefix: prefix, Deny: deny}, nil
}

func parsePrefix(text string) (netip.Prefix, error) {
	if !strings.Contains(text, "/") {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return netip.Prefix{}, err
		}
		text = fmt.Sprintf("%s/%d", addr, addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix.Masked(), err
}

// Allows reports whether the longest prefix that holds addr allows it.
func (l List) Allows(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	for _, rule := range l {
		if rule.Prefix.Contains(addr) {
			return !rule.Deny
		}
	}
	return false
}

// Subtract returns a list that denies every range of other, and otherwise decides as l does.
func (l List) Subtract(other List) List {
	denied := map[netip.Prefix]bool{}
	for _, rule := range l {
		// A rule inside a subtracted range would take precedence, by its longer prefix.
		if !slices.ContainsFunc(other, func(outer Rule) bool { return outer.contains(rule) }) {
			denied[rule.Prefix] = rule.Deny
		}
	}
	for _, rule := range other {
		denied[rule.Prefix] = true
	}
	return newList(denied)
}

func (r Rule) contains(inner Rule) bool {
	return r.Prefix.Bits() <= inner.Prefix.Bits() && r.Prefix.Contains(inner.Prefix.Addr())
}

// MergeAllowed returns the set of the addresses that at least one of the lists allows.
func MergeAllowed(lists ...List) *netipx.IPSet {
	var merged netipx.IPSetBuilder
	for _, list := range lists {
		var allowed netipx.IPSetBuilder
		// The longest prefix decides, so it is applied last.
		for _, rule := range slices.Backward(list) {
			if rule.Deny {
				allowed.RemovePrefix(rule.Prefix)
			} else {
				allowed.AddPrefix(rule.Prefix)
			}
		}
		// Only an invalid prefix causes an error, and a List has none.
		set, _ := allowed.IPSet()
		merged.AddSet(set)
	}
	set, _ := merged.IPSet()
	return set
}

// Redundancy is an allowing rule that has no effect, because a wider rule already allows its range.
type Redundancy struct {
	Index int
	Wider netip.Prefix
}

// FindRedundant returns the redundant rules, in the order of rules. It takes what Parse takes.
func FindRedundant[S ~string](rules []S) ([]Redundancy, error) {
	list, err := Parse(rules)
	if err != nil {
		return nil, err
	}
	var found []Redundancy
	for index, text := range rules {
		rule, _ := parseRule(string(text))
		next := slices.IndexFunc(list, func(other Rule) bool { return other != rule && other.contains(rule) })
		if !rule.Deny && next >= 0 && !list[next].Deny {
			found = append(found, Redundancy{Index: index, Wider: list[next].Prefix})
		}
	}
	return found, nil
}
