package supervise

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const clockID = unix.CLOCK_BOOTTIME // counts a suspend, as the cell's clocks do

// executable works even after an upgrade has replaced the program's file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of whatever the command leaves
// behind, so that it can wait for each to be gone.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// commandAttributes also ties the command's life to ours, which is all the
// protection left if the supervisor and the guard are killed together.
func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
