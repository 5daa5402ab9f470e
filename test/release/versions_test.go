package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// find returns the first group of each match in one of the project's files. It fails the test if nothing matches.
func find(t *testing.T, file, pattern string) []string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(localcluster.Root(), file))
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllSubmatch(content, -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", file, pattern)
	}
	return found
}

// changelogVersions has the newest first.
func changelogVersions(t *testing.T) []string { return find(t, "CHANGELOG.md", `^## (\d+\.\d+\.\d+)`) }

func TestChangelogHasTheEarlierReleases(t *testing.T) {
	earlier := changelogVersions(t)[1:]
	for _, r := range []Release{First, Second} {
		if !slices.Contains(earlier, r.Version) {
			t.Errorf("the earlier versions in CHANGELOG.md are %v, which lacks %s", earlier, r.Version)
		}
	}
}

func TestArtifactsHaveTheChangelogsVersion(t *testing.T) {
	want := changelogVersions(t)[0]
	for _, place := range []struct{ file, pattern string }{
		{"artifacts/chart/Chart.yaml", `^version: (.*)`},
		{"artifacts/chart/Chart.yaml", `^appVersion: v(.*)`},
		{"artifacts/install.yaml", `app.kubernetes.io/version: "v(.*)"`},
		{"artifacts/install.yaml", `dc-apiserver:v(.*)"`},
		{"artifacts/helm-plugins/dc-import/plugin.yaml", `^version: (.*)`},
	} {
		if got := slices.Compact(find(t, place.file, place.pattern)); !slices.Equal(got, []string{want}) {
			t.Errorf("%s has %v at %s, and CHANGELOG.md has %s", place.file, got, place.pattern, want)
		}
	}
}

func TestCommandsPrintTheChangelogsVersion(t *testing.T) {
	want := "v" + changelogVersions(t)[0]
	bin, err := localcluster.Build()
	if err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{"apiserver", "deployer", "kubectl-dc"} {
		output, err := exec.CommandContext(t.Context(), filepath.Join(bin, program), "--version").Output()
		if err != nil || !slices.Contains(strings.Fields(string(output)), want) {
			t.Errorf("%s --version printed %q (%v), want %s; the version is set in pkg/version", program, output, err, want)
		}
	}
}
