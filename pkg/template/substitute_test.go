package template

import (
	"strings"
	"testing"
)

// FuzzSubstitution checks that a value arrives as it is, whatever it holds and whatever stands before it.
func FuzzSubstitution(f *testing.F) {
	f.Add("${B} ${", "${B}")
	f.Add("$", `"}, $1`)
	f.Fuzz(func(t *testing.T, before, value string) {
		filler := Substitution{Values: map[string]string{"A": value, "B": "b"}, Budget: 128 << 20}
		if got := filler.Apply(before + "${A}"); !strings.HasSuffix(got.(string), value) {
			t.Errorf("got %q", got)
		}
	})
}
