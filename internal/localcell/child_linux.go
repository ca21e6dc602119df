package localcell

import "syscall"

// childAttributes keeps a terminal's signals from reaching a replica directly,
// and ends it if its parent dies without doing so.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
