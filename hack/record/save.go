package main

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/stored"
)

// quietTime is how long no object may change around the snapshot, so that all files show the same moment.
const quietTime = 5 * time.Second

// saveStore stops the server, and writes its snapshot, its data folder and the cluster's objects.
func saveStore(ctx context.Context, u *user, server *localcluster.Process, dataDir, testdata string) error {
	var (
		recording stored.Recording
		snapshot  []byte
	)
	err := until(ctx, func() (bool, error) {
		before, err := u.list(ctx)
		if err != nil {
			return false, err
		}
		time.Sleep(quietTime)
		if snapshot, err = u.run(ctx, nil, "apiserver", "snapshot", "save", "--data-dir", dataDir); err != nil {
			return false, err
		}
		recording, err = u.list(ctx)
		return reflect.DeepEqual(before, recording), err
	})
	if err != nil {
		return err
	}
	server.Signal(syscall.SIGTERM)
	recording.At = time.Now().UTC()

	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	encoded, err := json.MarshalIndent(recording, "", " ")
	if err := errors.Join(err, writer.AddFS(os.DirFS(dataDir)), writer.Close()); err != nil {
		return err
	}
	return errors.Join(
		stored.WriteGzip(filepath.Join(testdata, stored.RecordingFile), encoded),
		stored.WriteGzip(filepath.Join(testdata, stored.SnapshotFile), snapshot),
		stored.WriteGzip(filepath.Join(testdata, stored.DataDirFile), archive.Bytes()),
	)
}

func (u *user) list(ctx context.Context) (stored.Recording, error) {
	all := metav1.ListOptions{}
	configs, configsErr := stored.ServedConfigs(ctx, u.cluster.Config)
	revisions, revisionsErr := u.core.ReplicationControllers(stored.Namespace).List(ctx, all)
	pods, podsErr := u.pods.List(ctx, all)
	// The cluster publishes its own CA in every namespace.
	configMaps, configMapsErr := u.core.ConfigMaps(stored.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	secrets, secretsErr := u.core.Secrets(stored.Namespace).List(ctx, all)
	key, keyErr := u.core.Secrets(localcluster.Namespace).Get(ctx, serverkey.KeySecret, metav1.GetOptions{})
	if err := errors.Join(configsErr, revisionsErr, podsErr, configMapsErr, secretsErr, keyErr); err != nil {
		return stored.Recording{}, err
	}
	return stored.Recording{
		Configs: configs, Revisions: revisions.Items, Pods: pods.Items, ConfigMaps: configMaps.Items, Secrets: append(secrets.Items, *key),
	}, nil
}

// saveImport has the release generate the Template's parameters anew.
func saveImport(ctx context.Context, u *user, testdata string) error {
	parameters := filepath.Join(testdata, stored.ParametersFile)
	if err := os.RemoveAll(parameters); err != nil {
		return err
	}
	manifests, err := u.run(ctx, nil, "kubectl-dc", "import", "-f", filepath.Join(testdata, stored.TemplateFile), "--param-file", parameters)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(testdata, stored.ImportedFile), manifests, 0o644)
}
