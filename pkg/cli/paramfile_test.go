package cli

import (
	"os"
	"path/filepath"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// FuzzParameterFile checks that a value that is added to any readable file reads back the same.
func FuzzParameterFile(f *testing.F) {
	f.Add("# comment\nexport A='b'\nC=\"d\\n\"", "PASSWORD", `a"b#c`)
	f.Add("", "A", "\u00a0")
	f.Add("", "a=b", "c")
	f.Add("A@cart=old", "A@shop", "it's")
	f.Add("A=all", "A@shop", "own")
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

func TestParameterFileIsReadAsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "parameters")
	content := "A=shop  # comment\rB=a#b\r\nC='a #b' # it's c\nD=\"a #\\\"b\" # d\rE=$HOME\\n${A}\nF=\"C:\\dir\\\"\nG= # none\nH=it's\t# h\nI=#i"
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := readParameters(path)
	want := map[string]string{"A": "shop", "B": "a#b", "C": "a #b", "D": `a #"b`, "E": `$HOME\n${A}`, "F": `C:\dir\`, "G": "", "H": "it's", "I": "#i"}
	if diff := gocmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
