package stored

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/dc-apiserver/dc-apiserver/test/release"
)

var recordedReleases = []release.Release{release.First, release.Second}

func testdata(from release.Release, name string) string {
	return filepath.Join("testdata", from.Version, name)
}

func unzipped(t *testing.T, from release.Release, name string) []byte {
	t.Helper()
	content, err := ReadGzip(testdata(from, name))
	if err != nil {
		t.Fatalf("%v; run: make record RELEASE=%s", err, from.Version)
	}
	return content
}

func readRecording(t *testing.T, from release.Release) Recording {
	t.Helper()
	var recording Recording
	if err := json.Unmarshal(unzipped(t, from, RecordingFile), &recording); err != nil {
		t.Fatal(err)
	}
	if len(recording.Configs) == 0 || len(recording.Revisions) == 0 {
		t.Fatalf("%s lacks configs or revisions; run: make record RELEASE=%s", RecordingFile, from.Version)
	}
	return recording
}
