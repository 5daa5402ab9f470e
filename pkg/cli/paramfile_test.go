package cli

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzParameterFile checks that a value that is added to any readable file reads back the same.
func FuzzParameterFile(f *testing.F) {
	f.Add("# comment\nexport A='b'\nC=\"d\\n\"", "PASSWORD", `a"b#c`)
	f.Add("", "A", "\u00a0")
	f.Add("", "a=b", "c")
	path := filepath.Join(f.TempDir(), "parameters")
	f.Fuzz(func(t *testing.T, content, name, value string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readParameters(path); err != nil || keepParameters(path, map[string]string{name: value}) != nil {
			return
		}
		values, err := readParameters(path)
		if got, found := values[name]; !found || got != value {
			t.Errorf("%q reads back as %q: %v", value, got, err)
		}
	})
}
