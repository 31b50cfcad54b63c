package gateway

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const headerCDNCacheControl = "Cdn-Cache-Control"

// The grammar of a Structured Fields dictionary (RFC 8941), for text in lower case.
const (
	fieldKey        = `[a-z*][a-z0-9_.*-]*`
	fieldItem       = `(-?\d{1,15}(\.\d{1,3})?|"([^"\\]|\\["\\])*"|[a-z*][a-z0-9!#$%&'*+.^_|~:/` + "`" + `-]*|:[a-z0-9+/=]*:|\?[01])`
	fieldParameters = `(; *` + fieldKey + `(=` + fieldItem + `)?)*`
	fieldInnerList  = `\( *(` + fieldItem + fieldParameters + ` *)*\)`
	fieldMember     = fieldKey + `(=(` + fieldItem + `|` + fieldInnerList + `))?` + fieldParameters
)

var (
	dictionaryPattern = regexp.MustCompile(`^` + fieldMember + `([ \t]*,[ \t]*` + fieldMember + `)*$`)
	// listMemberPattern matches up to the next comma that is outside a quoted string.
	listMemberPattern = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|[^,])+`)
)

// directives maps each member of a list header to its arguments, one for each occurrence. All is in lower case.
type directives map[string][]string

func parseDirectives(header http.Header, name string) directives {
	parsed := directives{}
	for _, line := range header[name] {
		for _, member := range listMemberPattern.FindAllString(strings.ToLower(line), -1) {
			member, _, _ = strings.Cut(member, ";")
			key, argument, _ := strings.Cut(strings.TrimSpace(member), "=")
			key = strings.TrimSpace(key)
			parsed[key] = append(parsed[key], argument)
		}
	}
	return parsed
}

func (d directives) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return d[name] != nil })
}

func (d directives) forbidsReuse() bool { return d.hasAny("no-store", "no-cache", "private") }

// isPublic is false for "public=?0", which is how a Structured Field negates a directive.
func (d directives) isPublic() bool {
	return d.hasAny("public") && !slices.Contains(d["public"], "?0")
}

// selectDirectives returns the directives that govern a response. If targeted, they are those of
// CDN-Cache-Control, which replaces both Cache-Control and Expires (RFC 9213).
func selectDirectives(response http.Header) (selected directives, targeted bool) {
	if cdn := parseDirectives(response, headerCDNCacheControl); len(cdn) > 0 {
		isValid := dictionaryPattern.MatchString(strings.ToLower(strings.Join(response[headerCDNCacheControl], ",")))
		hasQuotedTTL := slices.ContainsFunc(slices.Concat(cdn["max-age"], cdn["s-maxage"]), func(argument string) bool {
			return strings.HasPrefix(argument, `"`)
		})
		// An invalid field is ignored, unless that would store what its author meant to keep out.
		if (isValid && !hasQuotedTTL) || cdn.forbidsReuse() {
			return cdn, true
		}
	}
	return parseDirectives(response, "Cache-Control"), false
}

// storableStatuses has no error that one client's request or a passing fault could cause for all clients.
var storableStatuses = []int{
	http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusNoContent,
	http.StatusMultipleChoices, http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
	http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	http.StatusNotFound, http.StatusGone, http.StatusRequestURITooLong,
}

// isStorable applies RFC 9111's rules for a shared cache, except those on freshness. The response
// to a request that identifies its sender is stored only if it is public.
func isStorable(request, response http.Header, guarded bool) bool {
	control, _ := selectDirectives(response)
	vary := parseDirectives(response, "Vary")
	for name := range vary {
		// Varnish compares variants by the first line of each header.
		if name == "*" || len(request.Values(name)) > 1 {
			return false
		}
	}
	isPersonal := guarded || request["Authorization"] != nil || (request["Cookie"] != nil && !vary.hasAny("cookie"))
	if isPersonal && !control.isPublic() && !parseDirectives(response, "Cache-Control").isPublic() {
		return false
	}
	return !control.forbidsReuse() && response["Set-Cookie"] == nil && !eventStream(response) &&
		!parseDirectives(request, "Cache-Control").hasAny("no-store")
}
