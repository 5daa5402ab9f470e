package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
)

// paramFiles is the flag --param-file, which may be repeated.
type paramFiles []string

// read merges the files, and a later one wins. The last one receives generated values, so it need not exist yet.
func (f paramFiles) read() (map[string]string, error) {
	all := map[string]string{}
	for i, path := range f {
		values, err := readParameters(path)
		if err != nil && (i < len(f)-1 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		maps.Copy(all, values)
	}
	return all, nil
}

// folderOf returns a manifest's folder relative to the last parameter file, so that it does not depend on the working directory.
func (f paramFiles) folderOf(manifest string) string {
	folder, from := filepath.Dir(manifest), "."
	if len(f) > 0 {
		from = filepath.Dir(f[len(f)-1])
	}
	absoluteFolder, folderErr := filepath.Abs(folder)
	absoluteFrom, fromErr := filepath.Abs(from)
	if relative, err := filepath.Rel(absoluteFrom, absoluteFolder); errors.Join(folderErr, fromErr, err) == nil {
		folder = relative
	}
	return filepath.ToSlash(folder)
}

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	// A # starts a comment after a space, outside quotes.
	doubleQuoted = regexp.MustCompile(`^\s*"((?:[^"\\]|\\.)*\\?)"(?:\s+#.*|\s*)$`)
	singleQuoted = regexp.MustCompile(`^\s*'(.*?)'(?:\s+#.*|\s*)$`)
	// folderMarker limits the next line to the Templates of one folder.
	folderMarker = regexp.MustCompile(`^# kubectl dc import keeps (\S+) for the folder (\S+):$`)
	comment      = regexp.MustCompile(`\s#.*`)
)

// readParameters reads NAME=VALUE lines, and expands nothing. The value for one folder has the key NAME@FOLDER, which release 0.2.0 wrote as the name.
func readParameters(path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if content, _, err = transform.Bytes(textunicode.BOMOverride(encoding.UTF8Validator), content); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := map[string]string{}
	lines := lineEnd.Split(string(content), -1)
	for i, line := range lines {
		line = strings.TrimSpace(line)
		var folder string
		if marker := folderMarker.FindStringSubmatch(strings.TrimSpace(lines[max(i-1, 0)])); marker != nil && strings.HasPrefix(strings.TrimPrefix(line, "# "), marker[1]+"=") {
			line, folder = strings.TrimPrefix(line, "# "), "@"+marker[2]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		name, written, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if name = strings.TrimSpace(name); !found || name == "" || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("%s: line %d is not NAME=VALUE", path, i+1)
		}
		if values[name+folder], found = valueOf(written); !found {
			return nil, fmt.Errorf("%s: line %d has a quote out of place", path, i+1)
		}
	}
	return values, nil
}

func valueOf(written string) (value string, wellFormed bool) {
	if match := singleQuoted.FindStringSubmatch(written); match != nil {
		return match[1], true
	}
	match := doubleQuoted.FindStringSubmatch(written)
	if match == nil {
		value = strings.TrimSpace(comment.ReplaceAllString(written, ""))
		return value, !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'")
	}
	// keepParameters writes Go's escapes. In a value that has others, a backslash is text.
	if value, err := strconv.Unquote(`"` + match[1] + `"`); err == nil {
		return value, true
	}
	return strings.ReplaceAll(match[1], `\"`, `"`), true
}

// keepParameters adds values to the file, which only its owner may read.
func keepParameters(path string, values map[string]string) error {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !utf8.Valid(content) {
		return fmt.Errorf("%s: generated values can only be added to a file in UTF-8", path)
	}
	var lines strings.Builder
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		lines.WriteString("\n")
	}
	// `oc process --param-file` knows no folders, and refuses a name that its Template lacks. So the values of several folders are comments.
	kept, _ := readParameters(path) // The file has been read before, or does not exist.
	folders := sets.New[string]()
	for _, key := range slices.Concat(slices.Collect(maps.Keys(kept)), slices.Collect(maps.Keys(values))) {
		if _, folder, limited := strings.Cut(key, "@"); limited {
			folders.Insert(folder)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		name, folder, limited := strings.Cut(key, "@")
		if name == "" || needsQuotes(key) || strings.Contains(key, "=") || limited && folder == "" {
			return fmt.Errorf("%s: the parameter %q cannot be kept there; rename it", path, name)
		}
		if limited {
			fmt.Fprintf(&lines, "# kubectl dc import keeps %s for the folder %s:\n", name, folder)
			if len(folders) > 1 {
				lines.WriteString("# ")
			}
		}
		if needsQuotes(value) {
			value = strconv.Quote(value)
		}
		fmt.Fprintf(&lines, "%s=%s\n", name, value)
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lines.String())
	return errors.Join(err, file.Close())
}

func needsQuotes(text string) bool {
	return strings.ContainsAny(text, "'# ") || strconv.Quote(text) != `"`+text+`"`
}
