package migrate

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
)

// document is one document of a file. Decoding loses how a value was spelled: 1.10 becomes 1.1, 010 becomes 8, and no becomes false.
// Calling it parses the document again, once. That is needed only for a number or a boolean in a string field.
type document func() *yamlv3.Node

func newDocument(text []byte) document {
	return sync.OnceValue(func() *yamlv3.Node {
		var root yamlv3.Node
		if yamlv3.Unmarshal(text, &root) != nil || len(root.Content) == 0 {
			return nil
		}
		return root.Content[0]
	})
}

// place is the position of a value in a document. The zero place has no document.
type place struct {
	document document
	parent   *place
	// step is a key, or an index in decimal.
	step string
}

func (p place) child(step string) place {
	if p.document == nil {
		return p
	}
	return place{p.document, &p, step}
}

func (p place) node() *yamlv3.Node {
	switch {
	case p.document == nil:
		return nil
	case p.parent == nil:
		return p.document()
	}
	return childNode(p.parent.node(), p.step)
}

// childNode takes the last of a repeated key, and then looks through merged mappings.
func childNode(parent *yamlv3.Node, step string) *yamlv3.Node {
	if parent == nil {
		return nil
	}
	parent = cmp.Or(parent.Alias, parent)
	if index, err := strconv.Atoi(step); parent.Kind == yamlv3.SequenceNode && err == nil && index < len(parent.Content) {
		return parent.Content[index]
	}
	var merged []*yamlv3.Node
	for i := len(parent.Content) - 2; i >= 0 && parent.Kind == yamlv3.MappingNode; i -= 2 {
		switch key, value := parent.Content[i], parent.Content[i+1]; {
		case key.Value == step:
			return value
		case key.Tag == "!!merge" && value.Kind == yamlv3.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		}
	}
	for _, mapping := range merged {
		if found := childNode(mapping, step); found != nil {
			return found
		}
	}
	return nil
}

// spelling returns a number or a boolean as its author wrote it.
func (p place) spelling(value any) string {
	if node := p.node(); node != nil && cmp.Or(node.Alias, node).Kind == yamlv3.ScalarNode {
		return cmp.Or(node.Alias, node).Value
	}
	if number, isFloat := value.(float64); isFloat {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
