package embedded

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
)

const (
	// memberDir is etcd's own folder. It is a subfolder because we cannot choose the owner and mode of the volume's root.
	memberDir = "etcd"
	// stagedDir holds a restored snapshot, which replaces memberDir at the next start.
	stagedDir = "etcd.staged"
	// previousDir keeps the data that the last restore replaced.
	previousDir = "etcd.previous"
	// restoredFile makes a server of any release recover from the revisions before it serves this data.
	// It is empty after a restore, and holds a note after the configs have moved to the cluster store.
	restoredFile = "restored"
	// endpointFile has the address of the running embedded etcd.
	endpointFile = "endpoint"
	lockFile     = "lock"
)

// LockDataDir fails if another server uses the folder. etcd's own lock would block forever, with no message.
func LockDataDir(dir string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := fileutil.TryLockFile(filepath.Join(dir, lockFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, errors.New("another server is using this folder; several replicas need --storage-type=cluster or --etcd-servers")
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// CopyDataDir copies the files that an etcd needs to start. Starting an etcd on the original would write to it.
func CopyDataDir(from, to string) error {
	for _, name := range []string{memberDir, stagedDir} {
		if source := filepath.Join(from, name); fileutil.Exist(source) {
			if err := os.CopyFS(filepath.Join(to, name), os.DirFS(source)); err != nil {
				return err
			}
		}
	}
	note, err := os.ReadFile(filepath.Join(from, restoredFile))
	if errors.Is(err, fs.ErrNotExist) || len(note) > 0 {
		return nil
	}
	return errors.Join(err, os.WriteFile(filepath.Join(to, restoredFile), nil, 0o600))
}

// MarkSuperseded marks the data as stale. It is all that protects the applications if release 0.1.0 is started on this
// volume again: that server would otherwise serve outdated configs, and report newer ones as deleted.
func MarkSuperseded(dir string) error {
	file := filepath.Join(dir, restoredFile)
	if fileutil.Exist(file) {
		return nil
	}
	return os.WriteFile(file, []byte("The configs have moved to the cluster store. A server that starts here first recovers from their revisions.\n"), 0o600)
}
