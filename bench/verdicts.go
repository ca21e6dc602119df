package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// target is a bound on a figure, or with no bound, a figure that is only shown.
type target struct {
	what, bound string
	format      string
	meets       func(float64) bool
	// overRuns makes one figure of those of several runs.
	overRuns func([]float64) float64

	measured float64
	rival    string // whose figure it is set against, if that was the best of several
}

func shown(what, format string, measured float64) target {
	return target{what: what, format: format, measured: measured, overRuns: median}
}

func (t target) bounded(relation string, bound float64, meets func(float64) bool) target {
	t.bound, t.meets = relation+" "+fmt.Sprintf(t.format, bound), meets
	return t
}

func atLeast(what, format string, measured, bound float64) target {
	return shown(what, format, measured).bounded("at least", bound, func(v float64) bool { return v >= bound })
}

func atMost(what, format string, measured, bound float64) target {
	return shown(what, format, measured).bounded("at most", bound, func(v float64) bool { return v <= bound })
}

func under(what, format string, measured, bound float64) target {
	return shown(what, format, measured).bounded("under", bound, func(v float64) bool { return v < bound })
}

// none is judged by the worst run, since a median would hide a mishap.
func none(what string, measured float64) target {
	isZero := func(v float64) bool { return v == 0 }
	return target{what: what, bound: "none", format: "%.0f", meets: isZero, overRuns: slices.Max[[]float64], measured: measured}
}

func (t target) against(rival string) target {
	t.rival = rival
	return t
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// writeTargets judges each target on the runs that measured it. A ratio is always taken within one run.
func writeTargets(w io.Writer, runs ...results) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprint(table, "== targets ==\n\n\tTARGET\tMEASURED\t\t\n")
	for i, t := range runs[0].targets() {
		var values []float64
		var each, rivals []string
		for _, r := range runs {
			if run := r.targets()[i]; !math.IsNaN(run.measured) {
				values = append(values, run.measured)
				each = append(each, fmt.Sprintf(t.format, run.measured))
				rivals = append(rivals, run.rival)
			}
		}
		if len(values) == 0 {
			fmt.Fprintf(table, "%s\t%s\t-\tnot run\t\n", t.what, t.bound)
			continue
		}
		details := strings.Join(slices.Compact(slices.Sorted(slices.Values(rivals))), " or ")
		if len(runs) > 1 {
			details = "(" + strings.Join(each, ", ") + ") " + details
		}
		figure := t.overRuns(values)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", t.what, t.bound, fmt.Sprintf(t.format, figure), t.verdict(figure), details)
	}
}

func (t target) verdict(figure float64) string {
	switch {
	case t.meets == nil:
		return ""
	case t.meets(figure):
		return "met"
	}
	return "MISSED"
}
