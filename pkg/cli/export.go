package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
)

func (p *plugin) export() *cobra.Command {
	command := &cobra.Command{
		Use:     "export",
		Short:   "Print the Deployment nearest to a config, and report what it cannot carry over",
		Example: "  kubectl dc export web > deployment.yaml",
	}
	output := addFormat(command)
	return p.forOne(command, func(_ context.Context, config *appsv1.DeploymentConfig) error {
		deployment, notes := migrate.Export(config)
		p.printNotes(notes)
		if output.printer == nil {
			output.printer = yamlPrinter(&printers.JSONPrinter{})
		}
		return output.printer.PrintObj(deployment, p.Out)
	})
}
