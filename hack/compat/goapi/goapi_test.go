package goapi

import (
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

// sources maps the folders under pkg/ to their declarations. An empty value leaves the package out.
type sources map[string]string

func module(t *testing.T, packages sources) string {
	t.Helper()
	files := fstest.MapFS{"go.mod": {Data: []byte("module example.com/m\n\ngo 1.26\n")}}
	for dir, declarations := range packages {
		if declarations != "" {
			files["pkg/"+dir+"/p.go"] = &fstest.MapFile{Data: []byte("package p\n" + declarations)}
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBreaks(t *testing.T) {
	released := sources{
		"function":        "func Run(int) {}",
		"options":         "type Options struct{ Port int }",
		"store":           "type Store interface{ Get() }",
		"keys":            `const Key = "a"`,
		"keys/internal/x": "func Hidden() {}",
		"keystore":        "func Unpromised() {}",
	}
	releasedDir := module(t, released)
	for name, test := range map[string]struct {
		changes sources
		want    string
	}{
		"additions":                 {sources{"function": "func Run(int) {}\nfunc Stop() {}", "options": "type Options struct{ Port, Size int }", "added": "var V int"}, ""},
		"internal package":          {sources{"keys/internal/x": ""}, ""},
		"package without a promise": {sources{"keystore": ""}, ""},
		"removed package":           {sources{"function": ""}, "pkg/function: package removed"},
		"package made internal":     {sources{"function": "", "internal/function": "func Run(int) {}"}, "pkg/function: package removed"},
		"removed function":          {sources{"function": "func run(int) {}"}, "pkg/function: Run: removed"},
		"changed signature":         {sources{"function": "func Run(int, bool) {}"}, "Run: changed from func(int) to func(int, bool)"},
		"removed field":             {sources{"options": "type Options struct{}"}, "Options.Port: removed"},
		"added interface method":    {sources{"store": "type Store interface{ Get(); Put() }"}, "Store.Put: added"},
		"changed constant":          {sources{"keys": `const Key = "b"`}, `Key: value changed from "a" to "b"`},
	} {
		t.Run(name, func(t *testing.T) {
			current := maps.Clone(released)
			maps.Copy(current, test.changes)
			breaks, err := Breaks(t.Context(), releasedDir, module(t, current), []string{"pkg/function", "pkg/options", "pkg/store", "pkg/keys"})
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(breaks, "\n"); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
				t.Errorf("got the breaks %q, want %q", breaks, test.want)
			}
		})
	}
}

func TestATreeThatCannotBeLoadedIsAnError(t *testing.T) {
	sound := module(t, sources{"a": "var V int"})
	for name, packages := range map[string]sources{"no packages": {}, "type error": {"a": "var V missing"}} {
		if _, err := Breaks(t.Context(), module(t, packages), sound, []string{"pkg"}); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}
