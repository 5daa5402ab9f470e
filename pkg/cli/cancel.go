package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) cancel() *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel",
		Short:   "End the running rollout and go back to the last complete revision",
		Example: "  kubectl dc cancel web --reason='errors in checkout'\n  kubectl dc cancel --all",
	}
	request := &appsv1.DeploymentRequest{}
	addReason(command, &request.Reason)
	return p.onLatest(command, request, userclient.Cancel, "cancelled revision %d")
}

func (p *plugin) onLatest(command *cobra.Command, request *appsv1.DeploymentRequest, call userclient.Subresource, outcome string) *cobra.Command {
	flags := addChange(command)
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		request.Name = config.Name
		result, err := p.client().OnLatest(ctx, call, config.Namespace, request, flags.option())
		if err != nil {
			return err
		}
		if result.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionCreateError {
			return p.report(flags, result, "cancelled the rollout that ran while the latest revision cannot be created")
		}
		return p.report(flags, result, fmt.Sprintf(outcome, result.Status.LatestVersion))
	})
}
