// Command record runs the first release on a local cluster, and writes what it stores to test/stored/testdata.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/registry"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := record(ctx, filepath.Join(localcluster.Root(), "test", "stored", "testdata"))
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func record(ctx context.Context, testdata string) error {
	bin, err := release.First.Build(ctx)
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

	port, dataDir := localcluster.FreePort(), filepath.Join(cluster.Dir, "release-data")
	if err := cluster.Install(ctx, port); err != nil {
		return err
	}
	// It runs as the administrator, since the current chart need not grant what the release's did.
	server, err := cluster.StartProcess("release", filepath.Join(bin, "apiserver"), "--kubeconfig="+cluster.Kubeconfig, "--data-dir="+dataDir,
		"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(port), "--deployer-image=dc-apiserver", "--allowed-registries="+images.Host)
	if err != nil {
		return err
	}
	if err := server.Await(ctx, cluster.Served); err != nil {
		return err
	}

	u, err := newUser(ctx, cluster, bin, images.Host)
	if err != nil {
		return err
	}
	for _, s := range scenarios {
		log.Print("Setting up ", s.name)
		for i, step := range s.steps {
			if err := step(ctx, u, s.name); err != nil {
				return fmt.Errorf("step %d of %s: %w", i+1, s.name, err)
			}
		}
	}
	if err := saveStore(ctx, u, server, dataDir, testdata); err != nil {
		return err
	}
	return saveImport(ctx, u, testdata)
}
