package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// shell runs commands in the project's folder, against the cluster.
type shell struct {
	cluster *localcluster.Cluster
	kubectl string
	// path has the folders of kubectl and of the project's commands.
	path string
}

func newShell(ctx context.Context, cluster *localcluster.Cluster) (*shell, error) {
	kubectl, err := tools.Find(ctx, "kubectl")
	if err != nil {
		return nil, err
	}
	bin, err := localcluster.Build()
	return &shell{cluster: cluster, kubectl: kubectl, path: bin + string(os.PathListSeparator) + filepath.Dir(kubectl)}, err
}

func (s *shell) run(ctx context.Context, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = localcluster.Root(), os.Stdin, os.Stdout, os.Stderr
	command.Env = append(os.Environ(), "KUBECONFIG="+s.cluster.Kubeconfig, "KUBECACHEDIR="+filepath.Join(s.cluster.Dir, "cache"),
		"PATH="+s.path+string(os.PathListSeparator)+os.Getenv("PATH"))
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	return nil
}
