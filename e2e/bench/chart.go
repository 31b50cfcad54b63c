package main

import (
	"bytes"
	_ "embed"
	"math"
	"os"
	"text/template"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

//go:embed chart.svg.tmpl
var chartSource string

var chartTemplate = template.Must(template.New("chart").Parse(chartSource))

type tick struct {
	Value float64
	X     int
}

type bar struct {
	rig.Score
	Figure            string
	X, Y, Width, Mark int
}

// position is on a logarithmic axis, so that half as fast is as far from level as twice as fast.
func position(ratio float64) int {
	const level, doubling = 570, 64
	return level + int(math.Round(doubling*min(max(math.Log2(ratio), -2), 4)))
}

func writeChart(file string, scores []rig.Score) error {
	const top, pitch = 74, 24
	chart := struct {
		Height int
		Ticks  []tick
		Bars   []bar
	}{Height: top + pitch*len(scores) + 4}
	for value := 0.25; value <= 16; value *= 2 {
		chart.Ticks = append(chart.Ticks, tick{value, position(value)})
	}
	for i, s := range scores {
		left, right := position(min(s.Ratio, 1)), position(max(s.Ratio, 1))
		chart.Bars = append(chart.Bars, bar{s, rig.Figure(s.Ratio), left, top + pitch*i, max(right-left, 1), position(s.Target) - 1})
	}
	var svg bytes.Buffer
	if err := chartTemplate.Execute(&svg, chart); err != nil {
		return err
	}
	return os.WriteFile(file, svg.Bytes(), 0o644)
}
