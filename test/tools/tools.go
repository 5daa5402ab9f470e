// Package tools finds the outside programs that the demo, the tests and the generators run,
// and installs the missing ones in a cache folder. It needs neither root nor Docker.
package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/test/filelock"
)

// Find returns the path of a program: the one named by DC_TOOL_<NAME>, or else the one on PATH,
// or else a pinned version in the cache folder, which it installs on first use.
func Find(ctx context.Context, name string) (string, error) {
	source, known := catalog[name]
	if !known {
		return "", fmt.Errorf("unknown tool %q; known are %v", name, slices.Sorted(maps.Keys(catalog)))
	}
	setting := "DC_TOOL_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if chosen := os.Getenv(setting); chosen != "" {
		found, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%s: %w", setting, err)
		}
		return found, nil
	}
	if found, err := exec.LookPath(name); err == nil && !source.pinned {
		return found, nil
	}
	found, err := cached(ctx, name, source)
	if err != nil {
		return "", fmt.Errorf("installing %s: %w\nInstall it yourself and set %s to its path", name, err, setting)
	}
	return found, nil
}

func cached(ctx context.Context, name string, from source) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(root, "dc-apiserver", strings.ReplaceAll(from.conda, "=", "-"))
	binary := filepath.Join(prefix, "bin", name)
	unlock, err := filelock.Lock(prefix + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}

	fmt.Fprintf(os.Stderr, "Installing %s in %s\n", name, prefix)
	for _, manager := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(manager); err == nil {
			if err := os.RemoveAll(prefix); err != nil {
				return "", err
			}
			return binary, run(exec.CommandContext(ctx, manager, "create", "-y", "-q", "-p", prefix,
				"--override-channels", "-c", "conda-forge", from.conda))
		}
	}
	switch {
	case from.release.url != "":
		return binary, from.release.download(ctx, binary)
	case from.goPackage != "":
		install := exec.CommandContext(ctx, "go", "install", from.goPackage)
		install.Env = append(os.Environ(), "GOBIN="+filepath.Dir(binary))
		return binary, run(install)
	default:
		return "", errors.New("it has no download with a checksum, and micromamba, mamba and conda are all missing")
	}
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
