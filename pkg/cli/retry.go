package cli

import (
	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) retry() *cobra.Command {
	command := &cobra.Command{
		Use:     "retry",
		Short:   "Run a failed or cancelled rollout again, hooks included",
		Example: "  kubectl dc retry web\n  kubectl dc retry web api",
	}
	return p.onLatest(command, &appsv1.DeploymentRequest{}, userclient.Retry, "retrying revision %d")
}
