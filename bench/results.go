package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/chubby/chubby/internal/measure/load"
)

// results holds one run's report for each section, by its name.
type results map[string]load.Report

// figure is NaN for what was not measured, and so is whatever is computed from it.
func (r results) figure(section, group, name string, m *load.Metric) float64 {
	if i := find(r[section], group, name); i >= 0 {
		if v, ok := r[section][i].Figure(m); ok {
			return v
		}
	}
	return math.NaN()
}

// highest returns the best of some cases' figures, and says whose it is. It is NaN
// unless all were measured, since the best may be the one left out.
func (r results) highest(section, group string, m *load.Metric, names ...string) (best float64, whose string) {
	for _, name := range names {
		v := r.figure(section, group, name, m)
		if v > best {
			whose = withClients(name)
		}
		best = max(best, v)
	}
	return best, whose
}

// withClients makes ZooKeeper's plain name say where its clients are.
func withClients(name string) string {
	if name == zookeeperName {
		return "zookeeper on the leader"
	}
	return name
}

func find(report load.Report, group, name string) int {
	return slices.IndexFunc(report, func(result load.Result) bool { return result.Group == group && result.Name == name })
}

// betterZooKeeper keeps, in each group, only the better place for ZooKeeper's clients.
func betterZooKeeper(report load.Report) (kept load.Report) {
	r := results{"": report}
	for _, result := range report {
		m := load.Rate
		if _, contended := result.Figure(load.HandOffs); contended {
			m = load.HandOffs
		}
		best, whose := r.highest("", result.Group, m, zookeeperName, followersName)
		isZooKeeper := result.Name == zookeeperName || result.Name == followersName
		if isZooKeeper && best > 0 {
			result.Name = withClients(result.Name)
			if result.Name != whose {
				continue
			}
		}
		kept = append(kept, result)
	}
	return kept
}

// readResults reads whichever sections a run left in its directory.
func readResults(dir string) (results, error) {
	r := results{}
	for _, s := range sections {
		file := filepath.Join(dir, s.name+".json")
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if r[s.name], err = load.ReadJSON(bytes.NewReader(text)); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if len(r) == 0 {
		return nil, fmt.Errorf("%s holds no results", dir)
	}
	return r, nil
}

// merge returns a section's cases, each with the samples of all the runs.
func merge(runs []results, section string) (merged load.Report) {
	for _, r := range runs {
		for _, result := range r[section] {
			i := find(merged, result.Group, result.Name)
			if i < 0 {
				i, merged = len(merged), append(merged, load.Result{Case: result.Case})
			}
			merged[i].Samples = append(merged[i].Samples, result.Samples...)
		}
	}
	return merged
}
