package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
)

// stampSize is how much of a value says which version of which file it is.
const stampSize = 8

var errWrongValue = errors.New("a read did not return the last value written")

// Files is some files in a service, and what each should hold. One case at a time
// may use it, with no more callers than there are files.
type Files struct {
	service  Service
	names    []string
	versions []version
	filler   []byte
}

// filler returns the same bytes every time. They are random, so that no store gains by compressing them.
func filler(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	return data
}

// version counts a file's writes. Only one caller writes a file, so they are done in order.
type version struct{ begun, done atomic.Uint32 }

// NewFiles creates so many files of one size.
func NewFiles(ctx context.Context, service Service, count, size int) (*Files, error) {
	f := &Files{service: service, versions: make([]version, count), filler: filler(size)}
	for i := range count {
		f.names = append(f.names, service.Root()+"/file"+strconv.Itoa(i))
	}
	c, err := gather(ctx, service.Dial, 1, 1, "")
	defer c.disperse()
	if err == nil {
		_, err = each(ctx, count, func(ctx context.Context, i int) error { return f.write(ctx, c.sessions[0], i, slices.Clone(f.filler)) })
	}
	return f, err
}

func (f *Files) stamp(i int, version uint32) (stamp [stampSize]byte) {
	binary.LittleEndian.PutUint64(stamp[:], uint64(i)<<32|uint64(version))
	return stamp
}

// write puts a file's next version. The buffer is the caller's copy of the filler.
func (f *Files) write(ctx context.Context, s Session, i int, buffer []byte) error {
	next := f.versions[i].begun.Add(1)
	stamp := f.stamp(i, next)
	copy(buffer, stamp[:])
	err := s.Put(ctx, f.names[i], buffer)
	if err == nil {
		f.versions[i].done.Store(next)
	}
	return err
}

// read gets a file, and checks every byte. It may see the last write that was done when it
// began, or any that has begun since.
func (f *Files) read(ctx context.Context, s Session, i int, buffer []byte) error {
	oldest := f.versions[i].done.Load()
	got, err := s.Get(ctx, f.names[i], buffer)
	if err != nil {
		return err
	}
	n := min(stampSize, len(f.filler))
	isWhole := len(got) == len(f.filler) && bytes.Equal(got[n:], f.filler[n:])
	for version := oldest; isWhole && version <= f.versions[i].begun.Load(); version++ {
		stamp := f.stamp(i, version)
		if bytes.Equal(got[:n], stamp[:n]) {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", f.names[i], errWrongValue)
}

// pick chooses at random among a caller's own files, so that no two callers race.
func (f *Files) pick(caller, callers int) int {
	return caller + callers*rand.IntN((len(f.names)-caller+callers-1)/callers)
}

// Reads measures reads in one mode, with the plan's share of writes among them.
func (f *Files) Reads(p Plan, mode Mode) Case {
	if mode == Cached && p.Writes == 0 {
		p.timeEvery = 64
	}
	return Case{Group: readGroup(p), Name: mode.Name, Note: mode.Guarantee, Measure: func(ctx context.Context) (Sample, error) {
		return f.measure(ctx, p, mode.Name, func(c crowd) *tally {
			return p.applyMixed(ctx, func(caller int) calls { return f.reader(p, c.sessions[caller%len(c.sessions)], caller) })
		})
	}}
}

// reader reads everyone's files if any are being written, so that reads and writes meet.
func (f *Files) reader(p Plan, s Session, caller int) calls {
	buffer := make([]byte, len(f.filler))
	if p.Writes == 0 {
		return calls{usual: func(ctx context.Context) error { return f.read(ctx, s, f.pick(caller, p.Callers), buffer) }}
	}
	value := slices.Clone(f.filler)
	return calls{
		usual: func(ctx context.Context) error { return f.read(ctx, s, rand.IntN(len(f.names)), buffer) },
		write: func(ctx context.Context) error { return f.write(ctx, s, f.pick(caller, p.Callers), value) },
	}
}

func readGroup(p Plan) string { return "read, " + plural(p.Callers, "caller") }

func writeGroup(p Plan) string { return "write, " + plural(p.Callers, "caller") }

// Writes measures writes. Afterwards each caller's last one is read back.
func (f *Files) Writes(p Plan) Case {
	return Case{Group: writeGroup(p), Name: "write", Measure: func(ctx context.Context) (Sample, error) {
		return f.measure(ctx, p, "", func(c crowd) *tally {
			last := make([]int, p.Callers)
			t := p.apply(ctx, func(caller int) call {
				s, buffer := c.sessions[caller%len(c.sessions)], slices.Clone(f.filler)
				return func(ctx context.Context) error {
					last[caller] = f.pick(caller, p.Callers)
					return f.write(ctx, s, last[caller], buffer)
				}
			})
			if _, err := each(ctx, p.Callers, func(ctx context.Context, caller int) error {
				return f.read(ctx, c.sessions[caller%len(c.sessions)], last[caller], nil)
			}); err != nil {
				t.fail(1, err)
			}
			return t
		})
	}}
}

// measure gives a run one session on each of its connections.
func (f *Files) measure(ctx context.Context, p Plan, mode string, run func(crowd) *tally) (Sample, error) {
	conns := min(p.Conns, p.Callers)
	c, err := gather(ctx, f.service.Dial, conns, conns, mode)
	defer c.disperse()
	if err != nil {
		return Sample{}, err
	}
	s, err := watch(ctx, f.service, func() *tally { return run(c) })
	delete(s.Figures, KeepAlives) // There are next to none.
	return s, err
}
