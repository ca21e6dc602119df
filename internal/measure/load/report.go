package load

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Report is some results, in the order that they are to be shown.
type Report []Result

// groups returns the results a group at a time, in order of first appearance.
func (r Report) groups() (groups []Report) {
	for _, result := range r {
		i := slices.IndexFunc(groups, func(g Report) bool { return g[0].heading() == result.heading() })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], result)
	}
	return groups
}

func (r Report) has(m *Metric) bool {
	return slices.ContainsFunc(r, func(result Result) bool { return len(result.values(m)) > 0 })
}

// setAgainstFloor divides each run's rate by that of its group's floor in the same turn.
func (r Report) setAgainstFloor() {
	for _, group := range r.groups() {
		floor := slices.IndexFunc(group, func(result Result) bool { return result.Name == FloorName })
		if floor < 0 {
			continue
		}
		for _, result := range group {
			for turn, s := range result.Samples {
				if rate := group[floor].Samples[turn].Figures[Rate]; rate > 0 {
					s.Figures[OfFloor] = s.Figures[Rate] / rate
				}
			}
		}
	}
}

// Err describes the calls that failed, if any did.
func (r Report) Err() (err error) {
	for _, result := range r {
		var first error
		for _, s := range result.Samples {
			first = cmp.Or(first, s.FirstError)
		}
		if n, _ := result.Figure(Errors); first != nil {
			// Not wrapped: whatever the cause, it is the benchmark that has failed.
			err = errors.Join(err, fmt.Errorf("%v: %s, such as: %s", result.Case, plural(int(n), "error"), first.Error()))
		}
	}
	return err
}

// WriteTable writes a table for each group, and then the notes.
func (r Report) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, group := range r.groups() {
		columns := slices.DeleteFunc(slices.Clone(metrics), func(m *Metric) bool { return m.heading == "" || !group.has(m) })
		fmt.Fprintln(table, group[0].heading())
		for _, m := range columns {
			fmt.Fprint(table, "\t", m.heading)
		}
		for _, result := range group {
			fmt.Fprint(table, "\n  ", result.Name)
			for _, m := range columns {
				fmt.Fprint(table, "\t", result.cell(m))
			}
		}
		fmt.Fprint(table, "\n\n")
	}
	r.writeNotes(table)
	return table.Flush()
}

// writeNotes writes each note once, after the names that it is about.
func (r Report) writeNotes(w io.Writer) {
	var notes []string
	names := map[string][]string{}
	for _, result := range r {
		if names[result.Note] == nil && result.Note != "" {
			notes = append(notes, result.Note)
		}
		if !slices.Contains(names[result.Note], result.Name) {
			names[result.Note] = append(names[result.Note], result.Name)
		}
	}
	for _, note := range notes {
		fmt.Fprintf(w, "%s:\t%s\n", strings.Join(names[note], "; "), note)
	}
}

// cell formats a figure. A rate comes with how far the runs strayed from it.
func (r Result) cell(m *Metric) string {
	figure, ok := r.Figure(m)
	if !ok {
		return "-"
	}
	if values := r.values(m); m == Rate && len(values) > 1 && figure > 0 {
		return m.format(figure) + " ±" + percent(100*max(figure-values[0], values[len(values)-1]-figure)/figure)
	}
	return m.format(figure)
}

// WriteJSON writes one object: the first result's fields, and all under "results".
func (r Report) WriteJSON(w io.Writer) error {
	var results []map[string]any
	for _, result := range r {
		fields := map[string]any{"group": result.Group, "name": result.Name, "note": result.Note, "runs": len(result.Samples)}
		if result.Site != "" {
			fields["site"] = result.Site
		}
		if result.Offered > 0 {
			fields["offered_per_sec"] = result.Offered
		}
		for _, m := range metrics {
			if figure, ok := result.Figure(m); ok {
				fields[m.key] = figure
			}
		}
		results = append(results, fields)
	}
	top := map[string]any{"results": results}
	if len(results) > 0 {
		maps.Copy(top, results[0])
	}
	return json.NewEncoder(w).Encode(top)
}

// ReadJSON reads what WriteJSON wrote, but for sites and rates. Each result's figures become its one sample.
func ReadJSON(in io.Reader) (r Report, _ error) {
	var top struct {
		Results []map[string]any `json:"results"`
	}
	if err := json.NewDecoder(in).Decode(&top); err != nil {
		return nil, err
	}
	for _, fields := range top.Results {
		var c Case
		c.Group, _ = fields["group"].(string)
		c.Name, _ = fields["name"].(string)
		c.Note, _ = fields["note"].(string)
		s := Sample{Figures: map[*Metric]float64{}}
		for _, m := range metrics {
			if figure, ok := fields[m.key].(float64); ok {
				s.Figures[m] = figure
			}
		}
		r = append(r, Result{c, []Sample{s}})
	}
	return r, nil
}

// WriteBenchstat writes a line for each run, in the format of Go's benchmarks.
func (r Report) WriteBenchstat(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "goos: %s\ngoarch: %s\n", runtime.GOOS, runtime.GOARCH)
	name := strings.NewReplacer(", ", "/", ": ", "/", ",", "", " ", "_")
	for _, result := range r {
		for _, s := range result.Samples {
			fmt.Fprintf(&out, "BenchmarkLoad/%s-%d\t1", name.Replace(result.String()), runtime.GOMAXPROCS(0))
			for _, m := range metrics {
				if v, ok := s.Figures[m]; ok {
					fmt.Fprintf(&out, "\t%.6g %s", v, m.unit)
				}
			}
			out.WriteByte('\n')
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteHistograms writes a CSV row for each bucket that holds any calls. A bucket is under 1% wide.
func (r Report) WriteHistograms(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"group", "name", "site", "offered_per_sec", "run", "calls", "from_ns", "to_ns", "count"}) // Error reports any failure.
	for _, result := range r {
		offered := strconv.FormatFloat(result.Offered, 'f', -1, 64)
		for run, s := range result.Samples {
			for i, h := range []*histogram{s.latency, s.writeLatency} {
				head := []string{result.Group, result.Name, result.Site, offered, strconv.Itoa(run + 1), []string{"measured", "writes"}[i]}
				for _, bar := range h.Distribution() {
					if bar.Count > 0 {
						_ = out.Write(append(head, fmt.Sprint(bar.From), fmt.Sprint(bar.To), fmt.Sprint(bar.Count)))
					}
				}
			}
		}
	}
	out.Flush()
	return out.Error()
}
