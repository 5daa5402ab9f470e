package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
)

const standardInput = "standard input"

// manifests is what some files hold.
type manifests struct {
	objects []migrate.Object
	notes   []migrate.Note
	// relative maps each file to its path within the folder that was named. failed has the errors of the files that could not be read.
	relative map[string]string
	failed   map[string]error
}

// readFiles reads files, the manifests in folders and below, and "-" for standard input. It stays out of the folder skipped.
func (p *plugin) readFiles(paths []string, skipped fs.FileInfo) *manifests {
	m := &manifests{relative: map[string]string{}, failed: map[string]error{}}
	for _, root := range paths {
		if root == "-" {
			m.read(standardInput, "", p.In)
			continue
		}
		// With the separator, a link to a folder is followed.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root = filepath.Clean(root) + string(filepath.Separator)
		}
		utilruntime.Must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // The callback returns no error.
			switch hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), "."); {
			case err != nil:
				m.failed[path] = err
			case entry.IsDir():
				if info, err := entry.Info(); hidden || err == nil && skipped != nil && os.SameFile(info, skipped) {
					return filepath.SkipDir
				}
			case hidden:
			case path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
				m.notes = append(m.notes, migrate.Note{Action: migrate.LeftOut, File: path, Message: "its name does not end in .yaml, .yml or .json"})
			default:
				m.readFile(root, path)
			}
			return nil
		}))
	}
	return m
}

func (m *manifests) readFile(root, path string) {
	file, err := os.Open(path)
	if err != nil {
		m.failed[path] = err
		return
	}
	defer file.Close()
	relative, err := filepath.Rel(root, path)
	if err != nil || path == root {
		relative = filepath.Base(path)
	}
	m.read(path, relative, file)
}

func (m *manifests) read(name, relative string, content io.Reader) {
	objects, notes, err := migrate.Read(name, content)
	if m.objects, m.notes, m.relative[name] = append(m.objects, objects...), append(m.notes, notes...), relative; err != nil {
		m.failed[name] = err
	}
}

func joinByFile(failed map[string]error) error {
	var errs []error
	for _, file := range slices.Sorted(maps.Keys(failed)) {
		errs = append(errs, failed[file])
	}
	return errors.Join(errs...)
}

// readManifests fails unless every file can be read.
func (p *plugin) readManifests(paths []string) ([]migrate.Object, []migrate.Note, error) {
	m := p.readFiles(paths, nil)
	if len(m.failed)+len(m.objects) == 0 {
		return nil, nil, noManifest(paths)
	}
	return m.objects, m.notes, joinByFile(m.failed)
}

func noManifest(paths []string) error {
	return fmt.Errorf("there is no manifest in %s", strings.Join(paths, ", "))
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
