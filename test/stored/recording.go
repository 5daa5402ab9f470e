// Package stored tests that the server still reads all that earlier releases stored. hack/record writes its test data.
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

// The files of one release, in the folder testdata/VERSION.
const (
	// RecordingFile holds a Recording as JSON.
	RecordingFile = "recording.json.gz"
	// DataDirFile is the --data-dir of the stopped server, if that ran the embedded etcd.
	DataDirFile = "data-dir.tar.gz"
	// SnapshotFile is the output of apiserver snapshot save.
	SnapshotFile = "snapshot.db.gz"

	// TemplateFile is in testdata itself. Each release's kubectl dc import read it, wrote ParametersFile and printed ImportedFile.
	TemplateFile   = "template.yaml"
	ParametersFile = "parameters.env"
	ImportedFile   = "imported.yaml"
)

const (
	// Namespace holds the recorded configs.
	Namespace = "stored"
	// SlowShutdown is a finalizer that keeps a pod terminating, as a long grace period would on a real node.
	SlowShutdown = "example.com/slow-shutdown"
	// CrashOutput is what a crashing container printed.
	CrashOutput = "panic: the database is unreachable"
	// PlainCrashLogAnnotation is where 0.2.0 kept that.
	PlainCrashLogAnnotation = "dc-apiserver.io/crash-log"
)

// Recording is the cluster at the moment of DataDirFile and SnapshotFile.
type Recording struct {
	At time.Time `json:"at"`
	// Configs are as the release served them. They are unstructured, so the test notices if the Go types lose a field.
	Configs    []unstructured.Unstructured    `json:"configs"`
	Revisions  []corev1.ReplicationController `json:"revisions"`
	Pods       []corev1.Pod                   `json:"pods"`
	Services   []corev1.Service               `json:"services,omitempty"`
	ConfigMaps []corev1.ConfigMap             `json:"configMaps"`
	// Secrets includes the key of the reload-state digests, from the server's namespace.
	Secrets []corev1.Secret `json:"secrets"`
	// ClusterStore is nil if the release ran the embedded etcd.
	ClusterStore *ClusterStore `json:"clusterStore,omitempty"`
}

// ClusterStore is what a release on the cluster store kept in the cluster, and what it served from that besides configs.
type ClusterStore struct {
	Definition       *unstructured.Unstructured  `json:"definition"`
	Records          []unstructured.Unstructured `json:"records"`
	LeaseAnnotations map[string]string           `json:"leaseAnnotations"`
	Streams          []unstructured.Unstructured `json:"streams"`
	Templates        []unstructured.Unstructured `json:"templates"`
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
