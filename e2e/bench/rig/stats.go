package rig

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Each maps a slice.
func Each[T, U any](items []T, of func(T) U) []U {
	values := make([]U, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	return values
}

// Sum adds values up.
func Sum[N int | float64](values []N) (sum N) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// Quantile interpolates between the two nearest values.
func Quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	whole, fraction := math.Modf(q * float64(len(sorted)-1))
	low, high := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return low + fraction*(high-low)
}

// Median is the middle value.
func Median(values []float64) float64 { return Quantile(values, 0.5) }

// Ratios divides round by round, which cancels what the machine did to both in that round.
func Ratios(above, below []float64) []float64 {
	result := make([]float64, len(above))
	for i := range above {
		result[i] = above[i] / below[i]
	}
	return result
}

// Figure prints three significant digits, or all before the point.
func Figure(value float64) string {
	format := "%.0f"
	switch {
	case value < 10:
		format = "%.2f"
	case value < 100:
		format = "%.1f"
	}
	return message.NewPrinter(language.English).Sprintf(format, value)
}

// Whole prints a count.
func Whole[N int | int64](n N) string { return message.NewPrinter(language.English).Sprint(n) }

// Spread prints the median, and the least and the greatest value.
func Spread(values []float64) string {
	if len(values) == 1 {
		return Figure(values[0])
	}
	return fmt.Sprintf("%s (%s to %s)", Figure(Median(values)), Figure(slices.Min(values)), Figure(slices.Max(values)))
}
