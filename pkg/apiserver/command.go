// Package apiserver wires the API, its storage and its controllers into one process.
package apiserver

import (
	"context"

	"github.com/spf13/cobra"
	logsapi "k8s.io/component-base/logs/api/v1"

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
	command.CompletionOptions.DisableDefaultCmd = true
	command.SetContext(ctx)
	return command
}
