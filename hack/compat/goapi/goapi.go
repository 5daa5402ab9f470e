// Package goapi compares what two source trees export under pkg/.
package goapi

import (
	"context"
	"errors"
	"fmt"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// Breaks lists the changes that could stop a program written against the released tree from compiling, and changed constants.
func Breaks(ctx context.Context, releasedDir, currentDir string) ([]string, error) {
	released, err := load(ctx, releasedDir)
	if err != nil {
		return nil, err
	}
	current, err := load(ctx, currentDir)
	if err != nil {
		return nil, err
	}
	var breaks []string
	for _, path := range slices.Sorted(maps.Keys(released)) {
		if current[path] == nil {
			breaks = append(breaks, path+": package removed")
			continue
		}
		for _, change := range apidiff.Changes(released[path], current[path]).Changes {
			if !change.Compatible {
				breaks = append(breaks, path+": "+change.Message)
			}
		}
	}
	return breaks, nil
}

// load returns the importable packages under pkg/, by import path.
func load(ctx context.Context, dir string) (map[string]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Context: ctx, Dir: dir, Mode: packages.NeedName | packages.NeedTypes, Env: append(os.Environ(), "CGO_ENABLED=0"),
	}, "./pkg/...")
	if err != nil {
		return nil, err
	}
	var errs []error
	public := map[string]*types.Package{}
	for _, pkg := range loaded {
		for _, err := range pkg.Errors {
			errs = append(errs, err)
		}
		if !slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal") {
			public[pkg.PkgPath] = pkg.Types
		}
	}
	if len(public) == 0 {
		errs = append(errs, fmt.Errorf("%s has no packages under pkg/", dir))
	}
	return public, errors.Join(errs...)
}
