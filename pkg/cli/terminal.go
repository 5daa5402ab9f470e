package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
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

// yamlPrinter prints as a stream of YAML documents what jsonPrinter prints.
func yamlPrinter(jsonPrinter printers.ResourcePrinter) printers.ResourcePrinter {
	separator := ""
	return printers.ResourcePrinterFunc(func(object runtime.Object, out io.Writer) error {
		var document bytes.Buffer
		if err := jsonPrinter.PrintObj(object, &document); err != nil {
			return err
		}
		text, err := printable.YAML(document.Bytes())
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(out, "%s%s", separator, text)
		separator = "---\n"
		return err
	})
}
