package pebblestore

import (
	"fmt"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fuse stands between Pebble and the disk, and turns failures into errors.
//
// Pebble has no way to return one. A failed commit or manifest write ends the
// process through its logger, a failed log rotation dies unrecoverably on an
// unlocked mutex, and a failed flush is retried for ever while writes stall. So
// Pebble never sees a failure: the first blows the fuse, and from then on every
// change to the disk is dropped and reported done. The store looks at the fuse
// before it reports anything done itself.
type fuse struct {
	vfs.FS
	first atomic.Pointer[error]
}

func (f *fuse) blow(cause error) { f.first.CompareAndSwap(nil, &cause) }

// check blows the fuse if there is an error.
func (f *fuse) check(err error) {
	if err != nil {
		f.blow(err)
	}
}

// cause returns what blew the fuse, or nil while it is whole.
func (f *fuse) cause() error {
	if cause := f.first.Load(); cause != nil {
		return *cause
	}
	return nil
}

// guard makes a change to the disk unless the fuse has blown. It returns nil.
func (f *fuse) guard(change func() error) error {
	if f.cause() == nil {
		f.check(change())
	}
	return nil
}

// open guards the opening of a file that will be written or synced.
func (f *fuse) open(open func() (vfs.File, error)) (vfs.File, error) {
	if f.cause() == nil {
		file, err := open()
		if err == nil {
			return fusedFile{file, f}, nil
		}
		f.blow(err)
	}
	return fusedFile{vfs.NewMemFile(nil), f}, nil
}

func (f *fuse) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.Create(name, c) })
}

func (f *fuse) OpenReadWrite(name string, c vfs.DiskWriteCategory, o ...vfs.OpenOption) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, c, o...) })
}

func (f *fuse) ReuseForWrite(old, name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, c) })
}

func (f *fuse) OpenDir(name string) (vfs.File, error) {
	return f.open(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f *fuse) Rename(old, name string) error {
	return f.guard(func() error { return f.FS.Rename(old, name) })
}

// Remove must stop too: Pebble would delete a log whose table was never written.
// Its own failure is harmless, and Pebble expects some.
func (f *fuse) Remove(name string) error {
	if f.cause() != nil {
		return nil
	}
	return f.FS.Remove(name)
}

// Infof, Errorf and Fatalf make the fuse Pebble's logger. What matters among
// Pebble's errors also reaches the event listener.
func (f *fuse) Infof(string, ...any)              {}
func (f *fuse) Errorf(string, ...any)             {}
func (f *fuse) Fatalf(format string, args ...any) { f.blow(fmt.Errorf(format, args...)) }

type fusedFile struct {
	vfs.File
	fuse *fuse
}

func (f fusedFile) Write(p []byte) (int, error) {
	return len(p), f.fuse.guard(func() error { _, err := f.File.Write(p); return err })
}

func (f fusedFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.fuse.guard(func() error { _, err := f.File.WriteAt(p, offset); return err })
}

func (f fusedFile) Sync() error     { return f.fuse.guard(f.File.Sync) }
func (f fusedFile) SyncData() error { return f.fuse.guard(f.File.SyncData) }

func (f fusedFile) SyncTo(length int64) (full bool, err error) {
	err = f.fuse.guard(func() error { full, err = f.File.SyncTo(length); return err })
	return full, err
}

func (f fusedFile) Close() error {
	f.fuse.check(f.File.Close())
	return nil
}
