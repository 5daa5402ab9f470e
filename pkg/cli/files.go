package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
)

// readManifests reads files, the manifests in folders and below, and "-" for standard input.
func (p *plugin) readManifests(paths []string) (objects []migrate.Object, notes []migrate.Note, err error) {
	var errs []error
	read := func(name string, content io.Reader) {
		found, warnings, err := migrate.Read(name, content)
		objects, notes, errs = append(objects, found...), append(notes, warnings...), append(errs, err)
	}
	for _, root := range paths {
		if root == "-" {
			read("standard input", p.In)
			continue
		}
		// With the separator, a link to a folder is followed.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root = filepath.Clean(root) + string(filepath.Separator)
		}
		errs = append(errs, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
			switch {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return filepath.SkipDir
			case hidden || entry.IsDir():
				return nil
			case path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
				notes = append(notes, migrate.Note{Action: migrate.LeftOut, File: path, Message: "its name does not end in .yaml, .yml or .json"})
				return nil
			}
			file, err := os.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			read(path, file)
			return nil
		}))
	}
	if err = errors.Join(errs...); err == nil && len(objects) == 0 {
		err = fmt.Errorf("there is no manifest in %s", strings.Join(paths, ", "))
	}
	return objects, notes, err
}

// printNotes puts what the user has to act on last, where it is seen.
func (p *plugin) printNotes(notes []migrate.Note) {
	urgency := func(note migrate.Note) int {
		return slices.Index([]migrate.Action{migrate.Warning, migrate.Supply}, note.Action)
	}
	for _, note := range slices.SortedStableFunc(slices.Values(notes), func(a, b migrate.Note) int { return cmp.Compare(urgency(a), urgency(b)) }) {
		fmt.Fprintln(p.ErrOut, plain(note.String()))
	}
}
