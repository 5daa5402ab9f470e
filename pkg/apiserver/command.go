// Package apiserver wires the API, its storage and its controllers into one process.
package apiserver

import (
	"context"

	"github.com/spf13/cobra"
	logsapi "k8s.io/component-base/logs/api/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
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
		RunE:    options.validated(options.Run),
	}
	options.AddFlags(command.Flags())
	command.AddCommand(backupCommand(), copyCommand())
	command.CompletionOptions.DisableDefaultCmd = true
	command.SetContext(ctx)
	return command
}

// copyCommand is hidden because only the server runs it, in the pod that it starts during an upgrade.
func copyCommand() *cobra.Command {
	options := NewOptions()
	command := &cobra.Command{
		Use: handover.CopyCommand, Short: "Copy the embedded etcd in --data-dir to the cluster store", Hidden: true, Args: cobra.NoArgs,
		RunE: options.validated(options.copyVolume),
	}
	options.AddFlags(command.Flags())
	return command
}

func (o *Options) validated(run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		if err := logsapi.ValidateAndApply(o.Logging, nil); err != nil {
			return err
		}
		if err := o.Validate(); err != nil {
			return err
		}
		return run(command.Context())
	}
}
