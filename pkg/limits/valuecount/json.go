package valuecount

import (
	"bytes"
	"encoding/json"
)

// JSON counts a JSON document. A syntax error ends the count, and is left for the decoder to report.
func JSON(document []byte, limit Count) (Count, error) {
	c := &counter{limit: limit}
	err := c.json(document)
	return c.Count, err
}

// jsonParent is a list or an object that has been opened and not yet closed.
type jsonParent struct {
	isList  bool
	objects int
	// hasKey says that an object's next token is a value.
	hasKey bool
}

func (c *counter) json(document []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	// The document itself is counted like the value of a field.
	parents := []jsonParent{{hasKey: true}}
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		parent, position := &parents[len(parents)-1], 0
		switch {
		case token == json.Delim('}') || token == json.Delim(']'):
			parents = parents[:len(parents)-1]
			continue
		case !parent.isList:
			if parent.hasKey = !parent.hasKey; parent.hasKey && len(parents) > 1 {
				continue
			}
		case token == json.Delim('{') || token == nil: // A null item decodes to an empty object.
			parent.objects++
			position = parent.objects
		}
		if err := c.add(position); err != nil {
			return err
		}
		if delimiter, opens := token.(json.Delim); opens {
			parents = append(parents, jsonParent{isList: delimiter == '['})
		}
	}
	return nil
}
