// Package release unpacks and builds earlier releases from the Git history, for the checks that compare with them.
package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/dc-apiserver/dc-apiserver/test/filelock"
)

// Release is a version in CHANGELOG.md and the commit that it was made from.
type Release struct{ Version, Commit string }

var (
	// First kept its configs in an embedded etcd.
	First = Release{Version: "0.1.0", Commit: "d6f74cb7ec40af5fdefb1029ef4845484f86ea16"}
	// Second added the cluster store, release plans, image streams and Templates.
	Second = Release{Version: "0.2.0", Commit: "7c8a37bbc2cdd771a1106305fa4f4385b8fc2f1a"}
)

// Source returns a folder with the release's files. All callers share it, so they must not write to it.
func (r Release) Source(ctx context.Context) (dir string, err error) {
	_, file, _, _ := goruntime.Caller(0)
	return r.cached("source", func(dir string) error { return r.unpack(ctx, filepath.Join(file, "..", "..", ".."), dir) })
}

// Build returns a folder with the release's apiserver, deployer and kubectl-dc.
func (r Release) Build(ctx context.Context) (binDir string, err error) {
	source, err := r.Source(ctx)
	if err != nil {
		return "", err
	}
	return r.cached("bin", func(dir string) error {
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir+string(filepath.Separator), "./cmd/...")
		build.Dir, build.Env = source, append(os.Environ(), "CGO_ENABLED=0")
		return run(build)
	})
}

func (r Release) unpack(ctx context.Context, repository, dir string) error {
	archive := filepath.Join(dir, "release.tar")
	if err := run(exec.CommandContext(ctx, "git", "-C", repository, "archive", "--output", archive, r.Commit)); err != nil {
		return fmt.Errorf("%w\nThis needs a Git clone with the release's commit. In a shallow one, run: git fetch origin %s", err, r.Commit)
	}
	if err := run(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", dir)); err != nil {
		return err
	}
	if err := os.Remove(archive); err != nil {
		return err
	}
	return shareDependencies(ctx, repository, dir)
}

// shareDependencies gives the release the working tree's versions of its libraries. Much of client-go, k8s.io/apiserver and etcd
// imports them, so with other versions those would be compiled twice, which takes minutes.
// Kubernetes and etcd themselves keep their versions, because they decide what the release stores and serves.
func shareDependencies(ctx context.Context, repository, dir string) error {
	current, err := requirements(repository)
	if err != nil {
		return err
	}
	released, err := requirements(dir)
	if err != nil {
		return err
	}
	var upgrades []string
	for module, version := range current {
		kept := strings.HasPrefix(module, "k8s.io/") || strings.HasPrefix(module, "go.etcd.io/")
		if old, required := released[module]; required && old != version && !kept {
			upgrades = append(upgrades, module+"@"+version)
		}
	}
	if len(upgrades) == 0 {
		return nil
	}
	return run(exec.CommandContext(ctx, "go", append([]string{"get", "-C", dir}, upgrades...)...))
}

// requirements returns the versions in a folder's go.mod, by module.
func requirements(dir string) (map[string]string, error) {
	path := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := modfile.ParseLax(path, data, nil)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, requirement := range file.Require {
		versions[requirement.Mod.Path] = requirement.Mod.Version
	}
	return versions, nil
}

// cached returns a folder of the user's cache, and calls fill if it is missing.
// The folder gets its name only once fill has succeeded, so an interrupted call leaves nothing that looks finished.
func (r Release) cached(name string, fill func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "dc-apiserver", "release-"+r.Commit, name)
	unlock, err := filelock.Lock(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o750); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
