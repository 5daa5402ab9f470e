// Package printable escapes the control characters in text from the cluster.
package printable

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Writer keeps what is written to out from steering a terminal. It writes each control character
// but line feed and tab as a JSON escape, which leaves JSON with the same meaning. YAML has escaped them already.
func Writer(out io.Writer) io.Writer { return &controlEscaper{out: out} }

type controlEscaper struct {
	out io.Writer
	// partial is the start of a character whose end comes with the next write.
	partial []byte
}

func (e *controlEscaper) Write(text []byte) (int, error) {
	rest, escaped := slices.Concat(e.partial, text), make([]byte, 0, len(text))
	for utf8.FullRune(rest) {
		character, length := utf8.DecodeRune(rest)
		if rest = rest[length:]; unicode.IsControl(character) && character != '\n' && character != '\t' {
			escaped = fmt.Appendf(escaped, `\u%04x`, character)
		} else {
			escaped = utf8.AppendRune(escaped, character)
		}
	}
	e.partial = rest
	if _, err := e.out.Write(escaped); err != nil {
		return 0, err
	}
	return len(text), nil
}

// YAML converts JSON. The library alone refuses the control characters that JSON may leave unescaped.
func YAML(document []byte) ([]byte, error) {
	var escaped bytes.Buffer
	_, _ = Writer(&escaped).Write(document) // A buffer does not fail.
	return yaml.JSONToYAML(escaped.Bytes())
}
