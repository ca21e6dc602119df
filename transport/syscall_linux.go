//go:build !race

package transport

import (
	"syscall"
	"unsafe"
)

// A socket never blocks, so its system calls are made without telling Go's
// scheduler. Told of one, a process that was idle wakes its monitor thread, and
// may hand the goroutine's work to a second thread; for a short burst of frames
// that costs more than the call itself.

func sysRead(fd int, p []byte) (int, error) { return sysTransfer(syscall.SYS_READ, fd, p) }

func sysWrite(fd int, p []byte) (int, error) { return sysTransfer(syscall.SYS_WRITE, fd, p) }

func sysTransfer(call uintptr, fd int, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
