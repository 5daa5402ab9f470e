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
	// memberDir is the embedded etcd's folder. It is below the volume's root, whose owner and mode are not ours to choose.
	memberDir = "etcd"
	// stagedDir replaces memberDir at the next start.
	stagedDir = "etcd.staged"
	// previousDir is the memberDir that stagedDir last replaced.
	previousDir = "etcd.previous"
	// restoredFile has every release recover before it serves this data. It is empty after the restore of a snapshot,
	// and has a note after the configs have moved to another store.
	restoredFile = "restored"
	// endpointFile has the address of the running embedded etcd.
	endpointFile = "endpoint"
	lockFile     = "lock"
)

// LockDataDir fails at once where etcd's own lock would wait without a word.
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

// CopyDataDir copies what an etcd needs to start. Starting one on the original would write to it.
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

// MarkSuperseded keeps any release that is started on this folder later from serving it as if it were current.
func MarkSuperseded(dir string) error {
	file := filepath.Join(dir, restoredFile)
	if fileutil.Exist(file) {
		return nil
	}
	return os.WriteFile(file, []byte("The configs have moved to the cluster store. A server that starts here first recovers from their revisions.\n"), 0o600)
}
