package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcdsnapshot "go.etcd.io/etcd/etcdutl/v3/snapshot"
	etcdembed "go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// revisionBump raises a restored etcd's revision above every resource version that clients saw after the snapshot.
const revisionBump = 1_000_000_000

// Save writes a snapshot of the server that runs on this folder, in etcd's own format.
func Save(ctx context.Context, dataDir string, out io.Writer) error {
	endpoint, err := os.ReadFile(filepath.Join(dataDir, endpointFile))
	if err == nil {
		_, err = os.Stat(strings.TrimPrefix(string(endpoint), "unix://"))
	}
	if err != nil {
		return fmt.Errorf("no server with an embedded etcd runs on %s: %w", dataDir, err)
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{string(endpoint)}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer client.Close()
	alive, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if _, err := client.Status(alive, string(endpoint)); err != nil {
		return fmt.Errorf("the server on %s does not answer: %w", dataDir, err)
	}
	stream, err := client.SnapshotWithVersion(ctx)
	if err != nil {
		return err
	}
	defer stream.Snapshot.Close()
	_, err = io.Copy(out, stream.Snapshot)
	return err
}

// Stage verifies a snapshot and unpacks it for the next start. It does not touch the current data.
func Stage(dataDir string, in io.Reader) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(dataDir, "staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	file, err := os.Create(filepath.Join(work, "snapshot"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, in)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	err = etcdsnapshot.NewV3(zap.NewNop()).Restore(etcdsnapshot.RestoreConfig{
		SnapshotPath: file.Name(), OutputDataDir: filepath.Join(work, memberDir), RevisionBump: revisionBump, MarkCompacted: true,
		Name: etcdembed.DefaultName, PeerURLs: []string{etcdembed.DefaultInitialAdvertisePeerURLs},
		InitialCluster: etcdembed.DefaultName + "=" + etcdembed.DefaultInitialAdvertisePeerURLs, InitialClusterToken: string(uuid.NewUUID()),
	})
	if err != nil {
		return fmt.Errorf("this is not a whole backup, and nothing was changed: %w", err)
	}
	staged := filepath.Join(dataDir, stagedDir)
	return cmp.Or(os.RemoveAll(staged), os.Rename(filepath.Join(work, memberDir), staged))
}

// adoptStaged replaces the data with a staged snapshot. After a crash at any point, the next start finishes the job.
func adoptStaged(dataDir string) error {
	in := func(name string) string { return filepath.Join(dataDir, name) }
	if !fileutil.Exist(in(stagedDir)) {
		return nil
	}
	if err := os.WriteFile(in(restoredFile), nil, 0o600); err != nil {
		return err
	}
	if fileutil.Exist(in(memberDir)) {
		if err := cmp.Or(os.RemoveAll(in(previousDir)), os.Rename(in(memberDir), in(previousDir))); err != nil {
			return err
		}
	}
	return os.Rename(in(stagedDir), in(memberDir))
}

// Restored reports whether the data comes from a snapshot or has been superseded, and Recovered has not been called since.
func (s *Server) Restored() bool { return fileutil.Exist(filepath.Join(s.dataDir, restoredFile)) }

// Recovered notes that the data is in line with the cluster again.
func (s *Server) Recovered() error { return os.RemoveAll(filepath.Join(s.dataDir, restoredFile)) }
