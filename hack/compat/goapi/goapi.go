// Package goapi compares what two source trees export to other programs.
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
// promised names the folders that are compared, along with the packages below them.
func Breaks(ctx context.Context, releasedDir, currentDir string, promised []string) ([]string, error) {
	released, err := load(ctx, releasedDir, promised)
	if err != nil {
		return nil, err
	}
	current, err := load(ctx, currentDir, promised)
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

// load returns the importable packages in the promised folders, by import path.
func load(ctx context.Context, dir string, promised []string) (map[string]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Context: ctx, Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule, Env: append(os.Environ(), "CGO_ENABLED=0"),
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
		holdsIt := func(folder string) bool { return strings.HasPrefix(pkg.PkgPath+"/", pkg.Module.Path+"/"+folder+"/") }
		if pkg.Module != nil && slices.ContainsFunc(promised, holdsIt) && !slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal") {
			public[pkg.PkgPath] = pkg.Types
		}
	}
	if len(public) == 0 {
		errs = append(errs, fmt.Errorf("%s has none of the promised packages", dir))
	}
	return public, errors.Join(errs...)
}
