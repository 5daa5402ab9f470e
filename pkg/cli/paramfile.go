package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readParameters reads NAME=VALUE lines, as oc process does. A file that does not exist yet has none.
func readParameters(path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		content, _, err = transform.Bytes(textunicode.BOMOverride(encoding.UTF8Validator), content)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	values := map[string]string{}
	for i, line := range strings.Split(string(content), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if !found {
			return nil, fmt.Errorf("%s: line %d is not NAME=VALUE", path, i+1)
		}
		switch value = strings.TrimSpace(value); {
		case strings.HasPrefix(value, `"`):
			if value, err = strconv.Unquote(value); err != nil {
				return nil, fmt.Errorf("%s: line %d has a quote or backslash out of place", path, i+1)
			}
		case len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'':
			value = value[1 : len(value)-1]
		}
		values[strings.TrimSpace(name)] = value
	}
	return values, nil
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
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		if name == "" || needsQuotes(name) || strings.Contains(name, "=") {
			return fmt.Errorf("%s: the parameter %q cannot be kept there; rename it", path, name)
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
