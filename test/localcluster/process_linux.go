package localcluster

import "syscall"

// childAttributes has a child die with us, however we end, and keeps Ctrl-C from reaching it before we do.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
