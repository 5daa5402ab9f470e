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
	"k8s.io/client-go/dynamic"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/stored"
)

const (
	// quietTime is how long no object may change around the snapshot, so that all files show the same moment.
	quietTime = 5 * time.Second
	// keySecret is where the releases keep the key of their reload digests.
	keySecret = "dc-apiserver-reload-key"
)

// saveStore stops the server. It writes a snapshot, the cluster's objects and, for the embedded etcd, the data folder.
func (j job) saveStore(ctx context.Context, u *user, server *localcluster.Server, dir string) error {
	var (
		recording stored.Recording
		snapshot  []byte
	)
	err := until(ctx, func() (bool, error) {
		before, err := j.list(ctx, u)
		if err != nil {
			return false, err
		}
		time.Sleep(quietTime)
		if snapshot, err = u.run(ctx, nil, "apiserver", "snapshot", "save", "--data-dir", server.DataDir); err != nil {
			return false, err
		}
		recording, err = j.list(ctx, u)
		return reflect.DeepEqual(before, recording), err
	})
	if err != nil {
		return err
	}
	server.Signal(syscall.SIGTERM)
	recording.At = time.Now().UTC()

	encoded, err := json.MarshalIndent(recording, "", " ")
	if err != nil {
		return err
	}
	err = errors.Join(stored.WriteGzip(filepath.Join(dir, stored.RecordingFile), encoded), stored.WriteGzip(filepath.Join(dir, stored.SnapshotFile), snapshot))
	if err != nil || j.onClusterStore {
		return err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := errors.Join(writer.AddFS(os.DirFS(server.DataDir)), writer.Close()); err != nil {
		return err
	}
	return stored.WriteGzip(filepath.Join(dir, stored.DataDirFile), archive.Bytes())
}

func (j job) list(ctx context.Context, u *user) (stored.Recording, error) {
	all := metav1.ListOptions{}
	configs, configsErr := stored.List(ctx, u.cluster.Config, stored.Configs)
	revisions, revisionsErr := u.core.ReplicationControllers(stored.Namespace).List(ctx, all)
	pods, podsErr := u.pods.List(ctx, all)
	services, servicesErr := u.core.Services(stored.Namespace).List(ctx, all)
	// The cluster publishes its own CA in every namespace.
	configMaps, configMapsErr := u.core.ConfigMaps(stored.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	secrets, secretsErr := u.core.Secrets(stored.Namespace).List(ctx, all)
	key, keyErr := u.core.Secrets(localcluster.Namespace).Get(ctx, keySecret, metav1.GetOptions{})
	if err := errors.Join(configsErr, revisionsErr, podsErr, servicesErr, configMapsErr, secretsErr, keyErr); err != nil {
		return stored.Recording{}, err
	}
	recording := stored.Recording{
		Configs: configs, Revisions: revisions.Items, Pods: pods.Items, Services: services.Items,
		ConfigMaps: configMaps.Items, Secrets: append(secrets.Items, *key),
	}
	if !j.onClusterStore {
		return recording, nil
	}
	var err error
	recording.ClusterStore, err = listClusterStore(ctx, u)
	return recording, err
}

func listClusterStore(ctx context.Context, u *user) (*stored.ClusterStore, error) {
	streams, streamsErr := stored.List(ctx, u.cluster.Config, stored.Streams)
	templates, templatesErr := stored.List(ctx, u.cluster.Config, stored.Templates)
	records, recordsErr := stored.List(ctx, u.cluster.Config, stored.Records)
	objects := dynamic.NewForConfigOrDie(u.cluster.Config)
	definition, definitionErr := objects.Resource(stored.Definitions).Get(ctx, stored.Records.GroupResource().String(), metav1.GetOptions{})
	lease, leaseErr := u.cluster.Client.CoordinationV1().Leases(localcluster.Namespace).Get(ctx, stored.LeaseName, metav1.GetOptions{})
	if err := errors.Join(streamsErr, templatesErr, recordsErr, definitionErr, leaseErr); err != nil {
		return nil, err
	}
	return &stored.ClusterStore{Streams: streams, Templates: templates, Records: records, Definition: definition, LeaseAnnotations: lease.Annotations}, nil
}

// saveImport has the release generate the Template's parameters anew.
func saveImport(ctx context.Context, u *user, testdata, dir string) error {
	parameters := filepath.Join(dir, stored.ParametersFile)
	if err := os.RemoveAll(parameters); err != nil {
		return err
	}
	manifests, err := u.run(ctx, nil, "kubectl-dc", "import", "-f", filepath.Join(testdata, stored.TemplateFile), "--param-file", parameters)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, stored.ImportedFile), manifests, 0o644)
}
