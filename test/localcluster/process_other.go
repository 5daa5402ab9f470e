//go:build !linux

package localcluster

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }
