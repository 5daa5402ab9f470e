package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestImportMirrorsATreeAndCarriesOn(t *testing.T) {
	const (
		template = "kind: Template\nparameters: [{name: PASSWORD, generate: expression, from: '[a-z]{20}'}]\nobjects: [{kind: Secret, metadata: {name: db}, stringData: {password: '${PASSWORD}'}}]"
		route    = "kind: Route\nmetadata: {name: web}\nspec: {to: {name: web}}"
		service  = `{"kind":"Service","metadata":{"name":"web"},"spec":{"ports":[{"port":%d}]}}`
	)
	t.Chdir(t.TempDir())
	if err := os.CopyFS("in", fstest.MapFS{
		"a/db.yaml": {Data: []byte(template)}, "a/route.yml": {Data: []byte(route)}, "a/service.json": {Data: fmt.Appendf(nil, service, 81)},
		"b/db.yaml": {Data: []byte(template)}, "b/route.yml": {Data: []byte(route)}, "b/service.json": {Data: fmt.Appendf(nil, service, 82)},
		"bad/chart.yaml": {Data: []byte("kind: {{ .Values.kind }}")}, "bad/required.yaml": {Data: []byte("kind: Template\nparameters: [{name: A, required: true}]")},
		"values.yaml": {Data: []byte("replicas: 2")},
	}); err != nil {
		t.Fatal(err)
	}
	run := func(flags ...string) (string, error) {
		streams, _, _, report := genericiooptions.NewTestIOStreams()
		command := NewCommand(streams)
		command.SetArgs(append([]string{"import", "-f=in", "--output-dir=in/out", "--param-file=kept.env"}, flags...))
		err := command.Execute()
		return strings.Join(strings.Fields(report.String()), " ") + " " + fmt.Sprint(err), err
	}
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join("in", "out", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}

	report, _ := run()
	harness.Contains(t, report, "Wrote 4 files", "1 failed missing parameter", "1 failed unrendered Helm template", "2 to supply host name", "2 files were not imported")
	first := read("a/db.yaml")
	if first == read("b/db.yaml") {
		t.Errorf("two applications share a password:\n%s", first)
	}

	if err := os.RemoveAll("in/bad"); err != nil {
		t.Fatal(err)
	}
	report, _ = run("--strict")
	harness.Contains(t, report, "Wrote 4 files", "--strict is set")
	if report, err := run("--strict", "-n=shop", "--domain=apps.example"); err != nil {
		t.Error(report)
	}
	harness.Contains(t, read("a/route.yml")+read("b/route.yml")+read("b/service.json"), "number: 81", "number: 82", `"port": 82`)
	_, password, _ := strings.Cut(first, "password:")
	harness.Contains(t, read("a/db.yaml"), "password:"+password)
	streams, _, alone, _ := genericiooptions.NewTestIOStreams()
	command := NewCommand(streams)
	command.SetArgs([]string{"import", "-f=in/a/db.yaml", "--param-file=kept.env"})
	harness.Equal(t, "one file imported alone", fmt.Sprintln(command.Execute(), alone), fmt.Sprintln(nil, first))
	report, _ = run("-f=in/a/db.yaml", "--output-dir=in/a")
	harness.Contains(t, report, "would be overwritten")
}
