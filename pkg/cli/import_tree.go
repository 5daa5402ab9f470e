package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
)

// importTree is import with --output-dir. Each folder counts as one application.
func (p *plugin) importTree(o importFlags) error {
	output, _ := os.Stat(o.outputDir) // If it does not exist, there is nothing in it to stay out of.
	input := p.readFiles(o.files, output)
	for file, err := range input.failed {
		// A repository has other YAML and JSON too.
		if errors.Is(err, migrate.ErrNoManifests) {
			input.notes = append(input.notes, migrate.Note{Action: migrate.LeftOut, File: file, Message: "it holds no manifest"})
			delete(input.failed, file)
		}
	}
	targets, err := input.mirrorPaths(o)
	if err != nil {
		return err
	}
	o.SeparateApplications = true
	result, err := migrate.ImportEach(input.objects, o.Options)
	if err != nil {
		return errors.Join(joinByFile(input.failed), err)
	}
	maps.Copy(input.failed, result.Failed)
	notes := slices.Concat(input.notes, result.Notes)
	if err := p.keepAndReport(o, result.Generated, notes); err != nil {
		return err
	}
	byFile := map[string][]migrate.Object{}
	for _, object := range result.Objects {
		byFile[object.File] = append(byFile[object.File], object)
	}
	for file, objects := range byFile {
		if err := writeManifests(filepath.Join(o.outputDir, targets[file]), objects); err != nil {
			input.failed[file] = err
			delete(byFile, file)
		}
	}
	if len(input.failed) > 0 {
		PrintError(p.ErrOut, joinByFile(input.failed))
	}
	fmt.Fprintf(p.ErrOut, "\nWrote %s to %s; %d failed.\n", counted(len(byFile), "file", "files"), o.outputDir, len(input.failed))
	if err := p.printSummary(notes, input.failed); err != nil {
		return err
	}
	if len(input.failed) > 0 {
		return fmt.Errorf("%s not imported", counted(len(input.failed), "file was", "files were"))
	}
	return o.checkStrict(notes)
}

// mirrorPaths maps each file to its path in the output. With several folders, each keeps its name.
func (m *manifests) mirrorPaths(o importFlags) (map[string]string, error) {
	targets, sources := map[string]string{}, map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(m.relative)) {
		target := m.relative[file]
		if folder := filepath.Base(strings.TrimSuffix(file, target)); len(o.files) > 1 && !slices.Contains(o.files, file) && filepath.IsLocal(folder) {
			target = filepath.Join(folder, target)
		}
		if other, taken := sources[target]; taken {
			return nil, fmt.Errorf("%s and %s would both be written to %s; name the folder that holds both", other, file, target)
		}
		read, readErr := os.Stat(file)
		if written, err := os.Stat(filepath.Join(o.outputDir, target)); readErr == nil && err == nil && os.SameFile(read, written) {
			return nil, fmt.Errorf("%s would be overwritten; name another --output-dir", file)
		}
		targets[file], sources[target] = target, file
	}
	if len(m.failed)+len(m.objects) == 0 {
		return nil, fmt.Errorf("%w outside the --output-dir", noManifest(o.files))
	}
	return targets, nil
}

// writeManifests lets only its owner read a file with a Secret.
func writeManifests(path string, objects []migrate.Object) error {
	format, mode := "yaml", fs.FileMode(0o644)
	if strings.EqualFold(filepath.Ext(path), ".json") {
		format = "json"
	}
	if slices.ContainsFunc(objects, func(object migrate.Object) bool { return object.Unstructured().GetKind() == "Secret" }) {
		mode = 0o600
	}
	var content bytes.Buffer
	if err := cmp.Or(printObjects(&content, objects, format), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), mode)
}

// printSummary counts the files for each cause, the commonest first.
func (p *plugin) printSummary(notes []migrate.Note, failed map[string]error) error {
	type row struct {
		outcome string
		cause   migrate.Cause
	}
	files := map[row]sets.Set[string]{}
	count := func(key row, file string) {
		if files[key] == nil {
			files[key] = sets.New[string]()
		}
		files[key].Insert(file)
	}
	for file, err := range failed {
		count(row{"failed", migrate.CauseOf(err)}, file)
	}
	for _, note := range notes {
		if note.Action == migrate.Supply {
			count(row{string(note.Action), note.Cause}, note.File)
		}
	}
	table := newColumns(p.ErrOut)
	if len(files) > 0 {
		table.row("FILES", "OUTCOME", "CAUSE", "SUCH AS")
	}
	for _, key := range slices.SortedFunc(maps.Keys(files), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.outcome, b.outcome), cmp.Compare(files[b].Len(), files[a].Len()), cmp.Compare(a.cause, b.cause))
	}) {
		table.row(strconv.Itoa(files[key].Len()), key.outcome, string(key.cause), slices.Min(files[key].UnsortedList()))
	}
	return table.Flush()
}

// counted puts a number before the words that agree with it.
func counted(count int, one, several string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprint(count, " ", several)
}
