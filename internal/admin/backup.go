package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chubby/chubby/internal/backup"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// attempts bounds how often work that a fail-over spoils is begun again.
const attempts = 5

// Backup saves the cell's state as of one slot, while the cell goes on serving.
func (a *Admin) Backup(ctx context.Context, path string) (h backup.Header, err error) {
	for range attempts {
		// A snapshot lasts only as long as the connection to the master that took it.
		if h, err = a.backUpOnce(ctx, path); !errors.Is(err, namespace.ErrRefused) {
			return h, err
		}
	}
	return h, fmt.Errorf("the master was lost %d times running: %w", attempts, err)
}

func (a *Admin) backUpOnce(ctx context.Context, path string) (backup.Header, error) {
	v, err := a.glance(ctx)
	if err != nil {
		return backup.Header{}, err
	}
	page, err := ask[*wire.BackupPage](ctx, a, &wire.Backup{})
	if err != nil {
		return backup.Header{}, err
	}
	h := backup.Header{Cell: v.master.Cell, Voters: len(v.voters()), Slot: page.Slot, Taken: time.Now().Unix(), Rows: page.Total}
	done := 0
	return h, backup.Write(path, h, func() ([]paxos.Row, error) {
		if done > 0 {
			if page, err = ask[*wire.BackupPage](ctx, a, &wire.Backup{Slot: h.Slot, Row: done}); err != nil {
				return nil, err
			}
		}
		done += len(page.Rows)
		a.progress(done, h.Rows)
		return page.Rows, nil
	})
}
