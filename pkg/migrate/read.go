package migrate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// MaxFileBytes is many times the export of a large namespace.
const MaxFileBytes = 128 << 20

// Read takes a YAML or JSON stream apart into its objects. Lists are opened and Templates are not.
func Read(file string, content io.Reader) ([]Object, []Note, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, textunicode.BOMOverride(encoding.UTF8Validator)), MaxFileBytes+1))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(text) > MaxFileBytes {
		return nil, nil, fmt.Errorf("%s: it is larger than the limit of %d MiB; split it", file, MaxFileBytes>>20)
	}
	var objects []Object
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for number := 1; ; number++ {
		var (
			raw      json.RawMessage
			document any
		)
		if err = decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, duplicateKeys(file, text), nil
		}
		if err == nil && len(raw) > 0 {
			err = utiljson.Unmarshal(raw, &document)
		}
		if err == nil {
			objects, err = open(objects, file, document, "")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: document %d: %w", file, number, err)
		}
	}
}

// open appends the objects of a document. The items of a typed list need not name their kind.
func open(objects []Object, file string, document any, itemKind string) (_ []Object, err error) {
	switch document := document.(type) {
	case nil:
	case []any:
		for i, item := range document {
			if objects, err = open(objects, file, item, itemKind); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
	case map[string]any:
		object := Object{file, document}
		if _, listed := document["items"]; listed && strings.HasSuffix(object.kind(), "List") {
			return open(objects, file, document["items"], strings.TrimSuffix(object.kind(), "List"))
		}
		if document["kind"] = cmp.Or(object.kind(), itemKind); object.kind() == "" {
			return nil, errors.New("kind: it is missing, so this is not a manifest")
		}
		objects = append(objects, object)
	default:
		return nil, errors.New("it is a single value, not a manifest")
	}
	return objects, nil
}

// duplicateKeys warns of what kubectl and oc pass over in silence.
func duplicateKeys(file string, text []byte) []Note {
	var found []Note
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if err != nil {
			return found
		}
		_, err = yaml.YAMLToJSONStrict(document)
		for line := range strings.Lines(fmt.Sprint(err)) {
			if strings.Contains(line, "already set") {
				found = append(found, Note{Action: Warning, File: file, Message: fmt.Sprintf("document %d, %s; the last value counts", number, strings.TrimSpace(line))})
			}
		}
	}
}
