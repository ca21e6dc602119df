package cellfile

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chubby/chubby/client"
)

// several is what a file holds if, instead of one cell's replicas, it names cells.
type several struct {
	// Local names the one that /ls/local stands for.
	Local string `toml:"local,omitempty"`
	// Cells gives each as [Resolve] takes it. Paths are relative to the file.
	Cells map[string]string `toml:"cells,omitempty"`
}

func (s several) present() bool { return s.Local != "" || s.Cells != nil }

func (f File) checkSeveral() error {
	names := slices.Sorted(maps.Keys(f.Cells))
	if f.ID != "" || f.TLS != nil || f.Replicas != nil {
		return errors.New("a file with local and [cells] may have nothing else")
	}
	if !slices.Contains(names, f.Local) {
		return fmt.Errorf("local, above [cells], must name the nearest of them: %s", strings.Join(names, ", "))
	}
	for _, name := range names {
		if f.Cells[name] == "" || name == "local" && f.Local != name {
			return fmt.Errorf("cell %q needs a name other than local, and a %s or host:port,host:port", name, Name)
		}
	}
	return nil
}

// Route is [Resolve] for a spec that may also be a file of several cells. It then
// picks the one that a name is in.
func Route(spec, name string) (client.Config, error) {
	path, ok := Path(spec)
	if !ok {
		return Resolve(spec)
	}
	f, err := read(path)
	if err != nil || !f.present() {
		return Resolve(spec)
	}
	cells := client.Cells{Local: f.Local, Configs: map[string]client.Config{}}
	for _, cell := range slices.Sorted(maps.Keys(f.Cells)) {
		where := f.Cells[cell]
		if _, isPath := Path(where); isPath && !filepath.IsAbs(where) {
			where = filepath.Join(filepath.Dir(path), where)
		}
		if cells.Configs[cell], err = Resolve(where); err != nil {
			return client.Config{}, fmt.Errorf("%s: cell %q: %w", path, cell, err)
		}
	}
	return cells.Route(name)
}
