package localcluster

import "syscall"

// childAttributes makes the kernel kill a child when this process ends. The child gets its own process group,
// so that Ctrl-C reaches only this process, which then stops the children in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
