package stored

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

func TestParameterFileGivesTheSamePasswords(t *testing.T) {
	for _, from := range recordedReleases {
		t.Run(from.Version, func(t *testing.T) { expectSamePasswords(t, from) })
	}
}

func expectSamePasswords(t *testing.T, from release.Release) {
	c := &harness.Case{T: t}
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		c.Must(err)
		return content
	}
	passwords := func(manifest []byte) map[string]string {
		var secret corev1.Secret
		c.Must(yaml.Unmarshal(manifest, &secret))
		return secret.StringData
	}
	// The import would append to the file any value that it does not find there.
	recorded, parameters := read(testdata(from, ParametersFile)), filepath.Join(t.TempDir(), ParametersFile)
	c.Must(os.WriteFile(parameters, recorded, 0o600))

	command := current(c, "kubectl-dc", "import", "-f", filepath.Join("testdata", TemplateFile), "--param-file", parameters)
	command.Stderr = t.Output()
	manifest, err := command.Output()
	c.Must(err)

	want := passwords(read(testdata(from, ImportedFile)))
	harness.Equal(t, "number of recorded passwords", len(want), 3)
	harness.Equal(t, "passwords", passwords(manifest), want)
	harness.Equal(t, "parameter file", string(read(parameters)), string(recorded))
}
