package stored

import (
	"encoding/json"
	"path/filepath"
	"testing"
)

func testdata(name string) string { return filepath.Join("testdata", name) }

func unzipped(t *testing.T, name string) []byte {
	t.Helper()
	content, err := ReadGzip(testdata(name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func readRecording(t *testing.T) Recording {
	t.Helper()
	var recording Recording
	if err := json.Unmarshal(unzipped(t, RecordingFile), &recording); err != nil {
		t.Fatal(err)
	}
	if len(recording.Configs) == 0 || len(recording.Revisions) == 0 {
		t.Fatalf("%s lacks configs or revisions; run: make record", RecordingFile)
	}
	return recording
}
