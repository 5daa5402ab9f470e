// Command record runs earlier releases on local clusters, and writes what they store to test/stored/testdata.
// Its arguments are the versions to record. Without any, it records all.
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/registry"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

// job says how to record one release.
type job struct {
	release   release.Release
	scenarios []scenario
	// onClusterStore runs it on the cluster store, with image streams and Templates. Otherwise it uses the embedded etcd.
	onClusterStore bool
}

var jobs = map[string]job{
	release.First.Version:  {release: release.First, scenarios: firstScenarios},
	release.Second.Version: {release: release.Second, scenarios: secondScenarios, onClusterStore: true},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := recordAll(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func recordAll(ctx context.Context, versions []string) error {
	known := slices.Sorted(maps.Keys(jobs))
	if len(versions) == 0 {
		versions = known
	}
	for _, version := range versions {
		j, found := jobs[version]
		if !found {
			return fmt.Errorf("unknown release %q; known are %v", version, known)
		}
		if err := j.record(ctx, filepath.Join(localcluster.Root(), "test", "stored", "testdata")); err != nil {
			return fmt.Errorf("recording %s: %w", version, err)
		}
	}
	return nil
}

func (j job) record(ctx context.Context, testdata string) error {
	bin, err := j.release.Build(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	cluster, err := localcluster.Start(ctx, localcluster.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	images := registry.Start()
	defer images.Stop()
	server, err := j.startServer(ctx, cluster, bin, images.Host)
	if err != nil {
		return err
	}

	u, err := newUser(ctx, cluster, bin, images.Host)
	if err != nil {
		return err
	}
	for _, s := range j.scenarios {
		log.Print("Setting up ", s.name)
		for i, step := range s.steps {
			if err := step(ctx, u, s.name); err != nil {
				return fmt.Errorf("step %d of %s: %w", i+1, s.name, err)
			}
		}
	}
	dir := filepath.Join(testdata, j.release.Version)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	if err := j.saveStore(ctx, u, server, dir); err != nil {
		return err
	}
	return saveImport(ctx, u, testdata, dir)
}

// startServer installs the release's own manifests, and runs its server with the rights that they give.
func (j job) startServer(ctx context.Context, cluster *localcluster.Cluster, bin, registryHost string) (*localcluster.Server, error) {
	source, err := j.release.Source(ctx)
	if err != nil {
		return nil, err
	}
	port, args := localcluster.FreePort(), []string{"--allowed-registries=" + registryHost}
	if err := cluster.InstallFrom(ctx, source, port); err != nil {
		return nil, err
	}
	if j.onClusterStore {
		if err := cluster.InstallOptionalFrom(ctx, source, port, localcluster.StreamsAndTemplates); err != nil {
			return nil, err
		}
		args = slices.Concat(args, []string{localcluster.OnClusterStore}, localcluster.StreamsAndTemplates.Flags)
	}
	server, err := cluster.StartServerFrom(bin, "release", port, args...)
	if err != nil {
		return nil, err
	}
	return server, server.Await(ctx, cluster.Served)
}
