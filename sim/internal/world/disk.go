package world

import (
	"time"

	"github.com/chubby/chubby/internal/core/incarnation"
	"github.com/chubby/chubby/internal/testing/memstore"
	"github.com/chubby/chubby/paxos"
)

// DiskHealth is how a disk treats writes.
type DiskHealth uint8

const (
	DiskOK      DiskHealth = iota
	DiskStuck              // no sync returns
	DiskFailing            // one sync fails, and the write may have gone through
	DiskFull               // every write is refused
)

type disk struct {
	Store   *memstore.Store
	Health  DiskHealth
	Slow    time.Duration
	writing bool
	Began   time.Duration
	alarm   Alarm

	earlier []paxos.Row // what the store held at the last start
	damaged bool

	incarnations *incarnation.Table // nil until the store first runs
	unfit        string             // why the store may never run again, if that is so
}

// Wipe crashes a replica, and erases its disk.
func (r *Replica) Wipe() {
	r.Crash()
	d := &r.Disk
	d.Store, d.damaged, d.incarnations, d.unfit = nil, false, nil, ""
}

// Format gives an empty disk the store that the replica was made with.
func (r *Replica) Format() {
	r.Disk.Store = memstore.New()
	Must(r.Disk.Store.Apply(r.firstWrite()))
	Must(r.Disk.Store.Sync())
}

func (r *Replica) write(w paxos.Write) {
	d := &r.Disk
	if d.Health == DiskFull {
		r.halt("its disk is full")
		return
	}
	Must(d.Store.Apply(w))
	d.writing, d.Began = true, r.World.Now
	r.World.tell(r.Machine, Writing{})
	r.beginSync()
	r.usesDisk(Writes)
}

func (r *Replica) beginSync() {
	if w, d := r.World, &r.Disk; d.writing && d.Health != DiskStuck {
		takes := max(w.Sync, d.Slow)
		w.SetAlarm(&d.alarm, w.Now+Between(r.random, takes/2, takes*3/2), r.endSync)
	}
}

func (r *Replica) endSync() {
	d := &r.Disk
	switch d.Health {
	case DiskStuck:
	case DiskFailing:
		d.Health = DiskOK
		d.Store.Crash(r.random.IntN(2))
		r.halt("a sync failed")
	default:
		Must(d.Store.Sync())
		d.writing = false
		r.conduct.Wrote()
		r.World.tell(r.Machine, Synced{})
		r.usesDisk(Syncs)
		r.deliver(d, func() {
			r.Core.Written(r.clock())
			r.took(nil)
		})
	}
}

// SetDisk changes the disk's health, and how long a sync takes at the least.
func (r *Replica) SetDisk(health DiskHealth, slow time.Duration) {
	r.Disk.Health, r.Disk.Slow = health, slow
	r.beginSync()
}

// Flush syncs what has been written, as when a process dies and its machine does not.
func (r *Replica) Flush() { Must(r.Disk.Store.Sync()) }
