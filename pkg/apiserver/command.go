// Package apiserver wires the API, its storage and its controllers into one process.
package apiserver

import (
	"context"

	"github.com/spf13/cobra"
	logsapi "k8s.io/component-base/logs/api/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apiserver/etcd"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// NewCommand returns the server's command, which runs until the context ends.
func NewCommand(ctx context.Context) *cobra.Command {
	options := NewOptions()
	command := &cobra.Command{
		Use:     "apiserver",
		Short:   "Serve DeploymentConfigs (apps.openshift.io/v1) on any Kubernetes cluster",
		Version: version.Get(),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := logsapi.ValidateAndApply(options.Logging, nil); err != nil {
				return err
			}
			if err := options.Validate(); err != nil {
				return err
			}
			return options.Run(command.Context())
		},
	}
	options.AddFlags(command.Flags())
	command.AddCommand(snapshotCommand())
	command.CompletionOptions.DisableDefaultCmd = true
	command.SetContext(ctx)
	return command
}

func snapshotCommand() *cobra.Command {
	var dataDir string
	snapshots := &cobra.Command{Use: "snapshot", Short: "Back up and restore the embedded etcd"}
	addDataDirFlag(snapshots.PersistentFlags(), &dataDir)
	snapshots.AddCommand(&cobra.Command{
		Use: "save", Short: "Write a snapshot of the running server to standard output", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return etcd.Save(command.Context(), dataDir, command.OutOrStdout())
		},
	}, &cobra.Command{
		Use: "restore", Short: "Check a snapshot from standard input, and have the server start from it next time", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := etcd.Stage(dataDir, command.InOrStdin()); err != nil {
				return err
			}
			command.Println("The snapshot is sound. Restart the server to start from it.")
			return nil
		},
	})
	return snapshots
}
