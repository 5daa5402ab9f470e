// Package chart compares the values of the Helm charts of two source trees.
package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"
)

// Breaks lists the values that only the released chart accepts, and the changed defaults.
func Breaks(releasedDir, currentDir string) ([]string, error) {
	released, err := load(releasedDir)
	if err != nil {
		return nil, err
	}
	current, err := load(currentDir)
	if err != nil {
		return nil, err
	}
	changed, err := changedDefaults("", released.schema, released.defaults, current.defaults)
	return append(narrowings("", released.schema, current.schema), changed...), err
}

type values struct {
	schema   spec.Schema
	defaults json.RawMessage
}

func load(dir string) (values, error) {
	var loaded values
	dir = filepath.Join(dir, "artifacts", "chart")
	schema, err := os.ReadFile(filepath.Join(dir, "values.schema.json"))
	if err != nil {
		return values{}, err
	}
	if err := json.Unmarshal(schema, &loaded.schema); err != nil {
		return values{}, fmt.Errorf("the schema in %s: %w", dir, err)
	}
	defaults, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
	if err != nil {
		return values{}, err
	}
	if loaded.defaults, err = yaml.YAMLToJSON(defaults); err != nil {
		return values{}, fmt.Errorf("the values in %s: %w", dir, err)
	}
	return loaded, nil
}

// child is the path of a key, as helm's --set takes it.
func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
