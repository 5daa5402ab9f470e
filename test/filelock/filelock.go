// Package filelock lets test packages, which run as parallel processes, take turns at filling a shared folder.
package filelock

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Lock creates the file and its folder if they are missing, and waits until no other caller holds the file.
// The lock also ends when the process does.
func Lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { file.Close() }, nil
}
