package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
)

const steering = "a\x1b[2J\a\r\x7f\u009b1m\u0085é"

func TestEscaperJoinsCharactersAcrossWrites(t *testing.T) {
	var out strings.Builder
	if _, err := io.Copy(printable.Writer(&out), iotest.OneByteReader(strings.NewReader(steering+"\x9b\t\n"))); err != nil {
		t.Fatal(err)
	}
	if want := `a\u001b[2J\u0007\u000d\u007f\u009b1m\u0085é` + "\ufffd\t\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestImportSteersNoTerminalAndKeepsTheData(t *testing.T) {
	manifest, _ := json.Marshal(corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: steering}, Data: map[string]string{"a": steering + "\nb"},
	})
	for _, format := range []string{"yaml", "json", "name"} {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.Write(bytes.Replace(manifest, []byte(`"data"`), []byte(`"odd\u001b":1,"data"`), 1))
		command := NewCommand(streams)
		command.SetArgs([]string{"import", "-f", "-", "-o", format})
		if err := command.Execute(); err != nil {
			t.Fatal(err)
		}
		if printed := out.String() + errOut.String(); strings.ContainsFunc(printed, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
			t.Errorf("-o %s prints %q", format, printed)
		}
		if format == "name" {
			continue
		}
		objects, _, err := migrate.Read("output", out)
		if err != nil || objects[0].Unstructured().GetName() != steering {
			t.Errorf("-o %s reads back as %v: %v", format, objects, err)
		}
	}
}
