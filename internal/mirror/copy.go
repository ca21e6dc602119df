package mirror

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/chubby/chubby/client"
)

// atOnce is how many files are copied together, and so share the log's syncs.
const atOnce = 32

// copier makes one tree match another. It goes by how the two stand, and never by
// what an event says happened, so events may merge or come late. Its paths are
// relative to the roots: "" or "/a/b".
type copier struct {
	log      *slog.Logger
	from, to side
	watches  map[string]watch // one for each of the source's directories
	changes  atomic.Int64
}

type side struct {
	*client.Session
	root string
}

type watch struct {
	*client.Handle
	instance uint64
}

// pair is a node's stat on each side, or nil where it is absent.
type pair struct {
	path     string
	from, to *client.Stat
}

func isDirectory(stat *client.Stat) bool { return stat != nil && stat.Directory }

// gone reports an error that a deletion causes. In the source, an event will follow.
func gone(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrHandleInvalid)
}

// report logs a node that could not be copied. The rest go on, and the next full
// comparison tries it again.
func (c *copier) report(ctx context.Context, path string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, client.ErrExpired) {
		c.log.Warn("cannot mirror a node", "name", c.from.root+path, "err", err)
	}
}

func (c *copier) watchesRoot() bool { return c.watches[""].Handle != nil }

func (c *copier) onEvents(ctx context.Context, events []client.Event) {
	named := map[string]bool{}
	for _, e := range events {
		if e.Handle == nil {
			continue
		}
		switch dir := strings.TrimPrefix(e.Handle.Name(), c.from.root); {
		case c.watches[dir].Handle != e.Handle:
		case e.Kind == client.HandleInvalid:
			c.unwatch(ctx, dir)
		case e.Change == client.Several:
			c.copyDirectory(ctx, dir, false)
		default:
			named[dir+"/"+e.Child] = true
		}
	}
	var (
		mu    sync.Mutex
		pairs []pair
	)
	inParallel(slices.Collect(maps.Keys(named)), func(path string) {
		from, fromErr := c.from.stat(ctx, path)
		to, toErr := c.to.stat(ctx, path)
		if err := errors.Join(fromErr, toErr); err != nil {
			c.report(ctx, path, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		pairs = append(pairs, pair{path, from, to})
	})
	c.reconcile(ctx, pairs, false)
}

func (s side) stat(ctx context.Context, path string) (*client.Stat, error) {
	stat, err := s.Stat(ctx, s.root+path)
	if gone(err) {
		return nil, nil
	}
	return &stat, err
}

// copyDirectory compares a directory's children. Unless deep, it goes down only into
// those that are new, as the others have watches of their own.
func (c *copier) copyDirectory(ctx context.Context, dir string, deep bool) {
	originals, err := c.watchAndList(ctx, dir)
	if gone(err) && dir != "" {
		return
	} else if err != nil && !gone(err) {
		c.report(ctx, dir, err)
		return
	}
	copies, err := c.to.list(ctx, dir)
	if err != nil {
		c.report(ctx, dir, err)
		return
	}
	byName := map[string]pair{}
	for _, child := range originals {
		byName[child.Name] = pair{path: dir + "/" + child.Name, from: &child.Stat}
	}
	for _, child := range copies {
		byName[child.Name] = pair{dir + "/" + child.Name, byName[child.Name].from, &child.Stat}
	}
	c.reconcile(ctx, slices.Collect(maps.Values(byName)), deep)
}

// watchAndList does so in that order, so that no change falls between the two.
func (c *copier) watchAndList(ctx context.Context, dir string) ([]client.Child, error) {
	if w, ok := c.watches[dir]; ok {
		if children, err := w.ReadDir(ctx); !gone(err) {
			return children, err
		}
		c.unwatch(ctx, dir)
	}
	h, err := c.from.Open(ctx, c.from.root+dir, client.OpenOptions{Events: client.ChildChanged | client.HandleInvalid})
	if err != nil {
		return nil, err
	}
	stat, err := h.GetStat(ctx)
	if err == nil && stat.Ephemeral {
		err = errors.New("it is ephemeral, and to watch it would keep it in being")
	}
	if err != nil {
		h.Close(ctx)
		return nil, err
	}
	c.watches[dir] = watch{h, stat.Instance}
	return h.ReadDir(ctx)
}

func (c *copier) unwatch(ctx context.Context, dir string) {
	c.watches[dir].Close(ctx)
	delete(c.watches, dir)
}

func (s side) list(ctx context.Context, dir string) ([]client.Child, error) {
	h, err := s.Open(ctx, s.root+dir, client.OpenOptions{})
	if err != nil {
		return nil, err
	}
	defer h.Close(ctx)
	return h.ReadDir(ctx)
}

// reconcile deals with directories first, parents before children, and then files.
func (c *copier) reconcile(ctx context.Context, pairs []pair, deep bool) {
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.path, b.path) })
	var files []pair
	for _, p := range pairs {
		if p.to != nil && isDirectory(p.from) != p.to.Directory {
			c.report(ctx, p.path, c.remove(ctx, p.path))
			p.to = nil
		}
		if isDirectory(p.from) {
			c.report(ctx, p.path, c.reconcileDirectory(ctx, p, deep))
		} else {
			files = append(files, p)
		}
	}
	inParallel(files, func(p pair) { c.report(ctx, p.path, c.reconcileFile(ctx, p)) })
}

func (c *copier) reconcileDirectory(ctx context.Context, p pair, deep bool) error {
	if p.to == nil {
		if _, err := c.to.Mkdir(ctx, c.to.root+p.path); err != nil && !errors.Is(err, client.ErrExists) {
			return err
		}
		c.changes.Add(1)
	}
	if deep || p.to == nil || c.watches[p.path].instance != p.from.Instance {
		c.copyDirectory(ctx, p.path, deep || p.to == nil)
	}
	return nil
}

func (c *copier) reconcileFile(ctx context.Context, p pair) error {
	switch {
	case p.from == nil && p.to == nil:
		return nil
	case p.from == nil:
		return c.remove(ctx, p.path)
	case p.to != nil && p.from.Checksum == p.to.Checksum && p.from.Size == p.to.Size && p.from.Checksum != 0: // zero if unreadable
		return nil
	}
	contents, stat, err := c.from.Get(ctx, c.from.root+p.path)
	if gone(err) || stat.Directory {
		return nil
	} else if err != nil {
		return err
	}
	c.changes.Add(1)
	_, err = c.to.Put(ctx, c.to.root+p.path, contents)
	return err
}

// remove deletes a copy, and all that is below it.
func (c *copier) remove(ctx context.Context, path string) error {
	err := c.to.Delete(ctx, c.to.root+path)
	if errors.Is(err, client.ErrNotEmpty) {
		var children []client.Child
		if children, err = c.to.list(ctx, path); err == nil {
			var pairs []pair
			for _, child := range children {
				pairs = append(pairs, pair{path: path + "/" + child.Name, to: &child.Stat})
			}
			c.reconcile(ctx, pairs, false)
			err = c.to.Delete(ctx, c.to.root+path)
		}
	}
	if gone(err) {
		return nil
	}
	c.changes.Add(1)
	return err
}

func inParallel[T any](items []T, do func(T)) {
	var running errgroup.Group
	running.SetLimit(atOnce)
	for _, item := range items {
		running.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = running.Wait() // None fails.
}
