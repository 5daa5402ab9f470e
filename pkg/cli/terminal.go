package cli

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// plain makes text from the cluster or from a file fit for one line or cell.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// controlEscaper keeps whatever a command prints from steering the terminal. It writes each control character
// but line feed and tab as a JSON escape, which leaves JSON with the same meaning. YAML has escaped them already.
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

// escapedYAML converts JSON. The library alone refuses the control characters that JSON may leave unescaped.
func escapedYAML(document []byte) ([]byte, error) {
	var escaped bytes.Buffer
	_, _ = (&controlEscaper{out: &escaped}).Write(document) // A buffer does not fail.
	return yaml.JSONToYAML(escaped.Bytes())
}

// yamlPrinter prints as a stream of YAML documents what jsonPrinter prints.
func yamlPrinter(jsonPrinter printers.ResourcePrinter) printers.ResourcePrinter {
	separator := ""
	return printers.ResourcePrinterFunc(func(object runtime.Object, out io.Writer) error {
		var document bytes.Buffer
		if err := jsonPrinter.PrintObj(object, &document); err != nil {
			return err
		}
		text, err := escapedYAML(document.Bytes())
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(out, "%s%s", separator, text)
		separator = "---\n"
		return err
	})
}
