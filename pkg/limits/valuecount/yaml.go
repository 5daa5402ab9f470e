package valuecount

import (
	"bytes"
	"cmp"
	"encoding/json"

	yamlv3 "go.yaml.in/yaml/v3"
)

// YAML counts a YAML document with its aliases expanded.
func YAML(document []byte, limit Count) (Count, error) {
	if json.Valid(document) {
		return JSON(document, limit)
	}
	// Bound the nodes before parsing, which allocates for each. Every node but the first needs one of these characters.
	c := &counter{limit: limit}
	for _, indicator := range []byte(",:-?[{") {
		c.Values += bytes.Count(document, []byte{indicator})
	}
	if err := c.check(); err != nil {
		return c.Count, err
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(document, &root); err != nil {
		return Count{}, err
	}
	c.Count = Count{}
	err := c.yaml(&root)
	return c.Count, err
}

func (c *counter) yaml(parent *yamlv3.Node) error {
	objects := 0
	for i, node := range parent.Content {
		node = cmp.Or(node.Alias, node)
		c.TextBytes += len(node.Value)
		isPlainKey, position := parent.Kind == yamlv3.MappingNode && i%2 == 0 && node.Kind == yamlv3.ScalarNode, 0
		if isPlainKey {
			continue
		}
		if parent.Kind == yamlv3.SequenceNode && (node.Kind == yamlv3.MappingNode || node.ShortTag() == "!!null") {
			objects++
			position = objects
		}
		if err := c.add(position); err != nil {
			return err
		}
		if err := c.yaml(node); err != nil {
			return err
		}
	}
	return nil
}
