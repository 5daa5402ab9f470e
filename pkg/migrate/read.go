package migrate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

// MaxFileBytes is many times the export of a large namespace.
const MaxFileBytes = 128 << 20

var (
	// ErrUnrendered says that a file is the source of a Helm chart's template.
	ErrUnrendered = errors.New("it is an unrendered Helm template; import what 'helm template' prints, or use import as a post-renderer")
	// ErrNoManifests says that a file is YAML or JSON of another sort.
	ErrNoManifests = errors.New("the file holds no manifest")
	errNoKind      = errors.New("kind: it is missing, so this is not a manifest")

	// manifestKey tells a broken manifest from a file of another sort.
	manifestKey = regexp.MustCompile(`(?ims)^(- | {0,4}\{? ?")?(kind"?:|apiVersion"?:.*metadata"?:|metadata"?:.*(apiVersion|spec)"?:)`)
	// helmAction leaves out a Template's own ${{NAME}}.
	helmAction = regexp.MustCompile(`(^|[^$])\{\{-?\s*(\.[A-Z]|\$|/\*|(include|template|define|if|range|with|end|toYaml|tpl|required|default|printf|quote)\b)`)
	// Helm 3 marks what it renders with a comment, and Helm 4 with an annotation.
	helmComment = regexp.MustCompile(`(?m)^# Source: \S+/(templates|crds)/`)
)

const helmAnnotation = "postrenderer.helm.sh/postrender-filename"

// Read takes a YAML or JSON stream apart into its objects. Lists are opened and Templates are not.
func Read(file string, content io.Reader) ([]Object, []Note, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, textunicode.BOMOverride(encoding.UTF8Validator)), MaxFileBytes+1))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(text) > MaxFileBytes {
		return nil, nil, fmt.Errorf("%s: it is larger than the limit of %d MiB; split it", file, MaxFileBytes>>20)
	}
	r := &reader{file: file}
	if err = r.read(text); err != nil && !errors.Is(err, errNoKind) && helmAction.Match(text) && !errors.As(err, new(valuecount.Exceeded)) && !helmComment.Match(text) {
		return nil, nil, fmt.Errorf("%s: %w (%w)", file, ErrUnrendered, err)
	}
	if errors.Is(err, errNoKind) && !manifestKey.Match(text) {
		return nil, nil, fmt.Errorf("%s: %w; %w", file, err, ErrNoManifests)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	return r.objects, r.notes, nil
}

type reader struct {
	file    string
	objects []Object
	notes   []Note
}

func (r *reader) read(text []byte) error {
	// Bare CR ends a line in YAML too, but not for the library that splits documents.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	// allowance bounds what YAML aliases may expand the file to.
	allowance := valuecount.Count{Values: 100_000 + len(text), Objects: math.MaxInt, LongestList: math.MaxInt, TextBytes: 4<<20 + 10*len(text)}
	chunks, number := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))), 0
	for {
		chunk, err := chunks.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var documents []decoded
		if err == nil {
			documents, err = r.decode(chunk, number+1, &allowance)
		}
		for _, each := range documents {
			number++
			if err := r.open(each); err != nil {
				return fmt.Errorf("document %d: %w", number, err)
			}
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", number+1, err)
		}
	}
}

// decoded is a document as it was written, and as JSON.
type decoded struct{ written, asJSON []byte }

// decode reads what stands between two separators: one YAML document, or any number of JSON values.
func (r *reader) decode(chunk []byte, number int, allowance *valuecount.Count) (documents []decoded, _ error) {
	var notJSON error
	content := bytes.TrimPrefix(chunk, []byte("---"))
	for values := json.NewDecoder(bytes.NewReader(content)); utilyaml.IsJSONBuffer(content) && notJSON == nil; {
		var value json.RawMessage
		if notJSON = values.Decode(&value); errors.Is(notJSON, io.EOF) {
			_, err := yaml.YAMLToJSONStrict(chunk)
			r.warnOfDuplicateKeys(number, err)
			return documents, nil
		}
		documents = append(documents, decoded{value, value})
	}
	if len(documents) > 1 {
		return documents[:len(documents)-1], notJSON
	}
	if bytes.ContainsRune(chunk, '&') && bytes.ContainsRune(chunk, '*') {
		count, err := valuecount.YAML(chunk, *allowance)
		if allowance.Values, allowance.TextBytes = allowance.Values-count.Values, allowance.TextBytes-count.TextBytes; errors.As(err, new(valuecount.Exceeded)) {
			return nil, fmt.Errorf("its anchors expand past the limit: %w", err)
		}
	}
	asJSON, err := yaml.YAMLToJSONStrict(chunk)
	if err != nil {
		r.warnOfDuplicateKeys(number, err)
		if asJSON, err = yaml.YAMLToJSON(chunk); err != nil {
			// The library's error has no type, and repeats the anchor's name, which is most often a password.
			if strings.Contains(err.Error(), "unknown anchor") {
				err = errors.New("a value starts with * and names no anchor; put it in quotes")
			}
			return nil, err
		}
	}
	return []decoded{{chunk, asJSON}}, nil
}

// warnOfDuplicateKeys reports repeated keys, which kubectl and oc ignore. The YAML library lists them only in its error's text.
func (r *reader) warnOfDuplicateKeys(number int, strict error) {
	for line := range strings.Lines(fmt.Sprint(strict)) {
		if strings.Contains(line, "already set") {
			r.notes = append(r.notes, Note{Action: Warning, File: r.file, Message: fmt.Sprintf("document %d, %s; the last value counts", number, strings.TrimSpace(line))})
		}
	}
}

func (r *reader) open(each decoded) (err error) {
	var content any
	if err := utiljson.Unmarshal(each.asJSON, &content); err != nil {
		return err
	}
	r.objects, err = open(r.objects, Object{File: r.file, place: place{document: newDocument(each.written)}, charted: helmComment.Match(each.written)}, content, "")
	return err
}

// open appends the objects in content, which may be a list. They take their file and position from like.
// itemKind is the kind of the items of a typed list, which need not name it.
func open(objects []Object, like Object, content any, itemKind string) (_ []Object, err error) {
	switch content := content.(type) {
	case nil:
	case []any:
		for i, item := range content {
			inner := like
			inner.place = like.place.child(strconv.Itoa(i))
			if objects, err = open(objects, inner, item, itemKind); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
	case map[string]any:
		like.fields = content
		kind, items := like.text(like.keyInAnyCase("kind")), like.keyInAnyCase("items")
		if _, listed := content[items]; listed && strings.HasSuffix(kind, "List") {
			like.place = like.place.child(items)
			return open(objects, like, content[items], strings.TrimSuffix(kind, "List"))
		}
		if content["kind"] = cmp.Or(kind, itemKind); like.kind() == "" {
			return nil, errNoKind
		}
		like.charted = like.charted || like.at("metadata", "annotations").has(helmAnnotation)
		objects = append(objects, like)
	default:
		return nil, fmt.Errorf("it is a single value; %w", errNoKind)
	}
	return objects, nil
}

func (f fields) keyInAnyCase(key string) string {
	for _, written := range slices.Sorted(maps.Keys(f)) {
		if !f.has(key) && strings.EqualFold(written, key) {
			return written
		}
	}
	return key
}
