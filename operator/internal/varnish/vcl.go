package varnish

import (
	"embed"
	"fmt"
	"path/filepath"
	"strings"
	"text/template"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/urlpath"
)

//go:embed vcl/*.vcl
var vclFiles embed.FS

var vclTemplate = template.Must(template.New("main.vcl").Funcs(template.FuncMap{
	"quote":      quoteVCL,
	"forRequest": func(request string, keys plan.KeyRules) requestKeyRules { return requestKeyRules{request, keys} },
}).ParseFS(vclFiles, "vcl/*.vcl"))

// vclInput is what the templates read.
type vclInput struct {
	Plan          *plan.Plan
	FetcherSocket string
	ReadyPath     string
	Patterns      pathPatterns
	Keys          plan.KeyRules
	Stores        []store
	CVMFSStore    plan.Service
	FrontierStore plan.Service
	Gateway       gatewayInput
	circumstances
}

// circumstances are what the VCL depends on besides the plan.
type circumstances struct {
	Replicas []engine.Replica
	Draining bool
}

// requestKeyRules applies the rules to req or bereq.
type requestKeyRules struct {
	Request string
	plan.KeyRules
}

type pathPatterns struct {
	Object, Metadata, External, Query, Probe, Signed, RepeatedSlash string
}

// Render returns the VCL for a plan, as it would run in stateDir.
func Render(p *plan.Plan, stateDir string) (string, error) {
	return render(p, stateDir, circumstances{})
}

func render(p *plan.Plan, stateDir string, now circumstances) (string, error) {
	var vcl strings.Builder
	file := "main.vcl"
	if p.Routes != nil {
		file = "gateway.vcl"
	}
	err := vclTemplate.ExecuteTemplate(&vcl, file, vclInput{
		Plan:          p,
		FetcherSocket: filepath.Join(stateDir, fetcherSocket),
		ReadyPath:     engine.ReadyPath,
		Patterns: pathPatterns{
			Object: cvmfs.ObjectPattern, Metadata: cvmfs.MetadataPattern, External: cvmfs.ExternalPattern,
			Query: frontier.QueryPattern, Probe: frontier.ProbePattern, Signed: frontier.SignedPattern,
			RepeatedSlash: urlpath.RepeatedSlashPattern,
		},
		Keys:          p.GetKeyRules(),
		Stores:        stores(p.Sizing),
		CVMFSStore:    storeOwner(p.Sizing, plan.CVMFS),
		FrontierStore: storeOwner(p.Sizing, plan.Frontier),
		Gateway:       newGatewayInput(stateDir),
		circumstances: now,
	})
	return vcl.String(), err
}

// quoteVCL makes a VCL string. VCL has no escapes, so text that would end the string is refused.
func quoteVCL(text string) (string, error) {
	if strings.ContainsAny(text, "\"\r\n\x00") {
		return "", fmt.Errorf("%q cannot be written in VCL", text)
	}
	return `"` + text + `"`, nil
}
