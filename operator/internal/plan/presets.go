package plan

import (
	_ "embed"
	"fmt"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed presets.yaml
var presetTable []byte

// presetRow is one server in presets.yaml.
type presetRow struct {
	URL       string   `json:"url"`
	Aliases   []string `json:"aliases"`
	Names     []string `json:"names"`
	CatchAll  bool     `json:"catchAll"`
	NamedOnly bool     `json:"namedOnly"`
}

// loadPresets panics on an invalid table, which is part of the program.
var loadPresets = sync.OnceValue(func() map[Service][]Origin {
	var table map[Service][]presetRow
	if err := yaml.UnmarshalStrict(presetTable, &table); err != nil {
		panic(fmt.Errorf("presets.yaml: %w", err))
	}
	presets := map[Service][]Origin{}
	for service, rows := range table {
		for _, row := range rows {
			origin, err := newOrigin(row.URL, row.Names)
			if err != nil {
				panic(fmt.Errorf("presets.yaml: %w", err))
			}
			origin.Preset, origin.Aliases, origin.CatchAll, origin.NamedOnly = true, row.Aliases, row.CatchAll, row.NamedOnly
			presets[service] = append(presets[service], origin)
		}
	}
	return presets
})
