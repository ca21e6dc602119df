//go:build !linux

package localcell

import "syscall"

// childAttributes is empty: only Linux can end a replica when its parent dies.
func childAttributes() *syscall.SysProcAttr { return nil }
