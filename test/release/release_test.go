package release

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func emptyCache(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
}

func TestParallelCallersGetTheWholeSource(t *testing.T) {
	var callers sync.WaitGroup
	// HOME stays, because Git's list of safe directories is there.
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for range 4 {
		callers.Go(func() {
			dir, err := First.Source(t.Context())
			if err == nil {
				// The last file of the archive.
				_, err = os.Stat(filepath.Join(dir, "test", "tools", "tools_test.go"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestAnInterruptedFillStartsAgain(t *testing.T) {
	emptyCache(t)
	interrupted := errors.New("interrupted")
	_, err := First.cached("folder", func(dir string) error {
		return errors.Join(os.WriteFile(filepath.Join(dir, "half"), nil, 0o600), interrupted)
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got the error %v, want %v", err, interrupted)
	}
	dir, err := First.cached("folder", func(dir string) error { return os.WriteFile(filepath.Join(dir, "whole"), nil, 0o600) })
	if err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 || files[0].Name() != "whole" {
		t.Fatalf("the folder has %v (%v), want only the file of the second call", files, err)
	}
}

func TestAMissingCommitGivesAdvice(t *testing.T) {
	repository := t.TempDir()
	if err := run(exec.CommandContext(t.Context(), "git", "init", repository)); err != nil {
		t.Fatal(err)
	}
	if err := First.unpack(t.Context(), repository, t.TempDir()); err == nil || !strings.Contains(err.Error(), "git fetch origin "+First.Commit) {
		t.Fatalf("got the error %v, want advice to fetch the commit", err)
	}
}
