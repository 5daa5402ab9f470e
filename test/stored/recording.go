// Package stored tests that what the first release stored is still read whole. hack/record writes its test data.
package stored

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The files of the folder testdata.
const (
	// RecordingFile holds a Recording as JSON.
	RecordingFile = "recording.json.gz"
	// DataDirFile is the --data-dir of the stopped server.
	DataDirFile = "data-dir.tar.gz"
	// SnapshotFile is the output of apiserver snapshot save.
	SnapshotFile = "snapshot.db.gz"

	// TemplateFile is the input of kubectl dc import, which wrote ParametersFile and printed ImportedFile.
	TemplateFile   = "template.yaml"
	ParametersFile = "parameters.env"
	ImportedFile   = "imported.yaml"
)

const (
	// Namespace holds the recorded configs.
	Namespace = "stored"
	// SlowShutdown is a finalizer that keeps a pod terminating, as a long grace period would on a real node.
	SlowShutdown = "example.com/slow-shutdown"
)

// Recording is the cluster at the moment of DataDirFile and SnapshotFile.
type Recording struct {
	At time.Time `json:"at"`
	// Configs are as the release served them. They are unstructured, so that a field that the Go types lose is missed.
	Configs    []unstructured.Unstructured    `json:"configs"`
	Revisions  []corev1.ReplicationController `json:"revisions"`
	Pods       []corev1.Pod                   `json:"pods"`
	ConfigMaps []corev1.ConfigMap             `json:"configMaps"`
	// Secrets includes the key of the reload-state digests, from the server's namespace.
	Secrets []corev1.Secret `json:"secrets"`
}

// WriteGzip writes a compressed file.
func WriteGzip(path string, content []byte) error {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(content)
	if err := cmp.Or(err, writer.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, compressed.Bytes(), 0o644)
}

// ReadGzip undoes WriteGzip.
func ReadGzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
