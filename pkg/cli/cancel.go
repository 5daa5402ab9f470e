package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
)

func (p *plugin) cancel() *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel",
		Short:   "End the running rollout and go back to the last complete revision",
		Example: "  kubectl dc cancel web --reason='errors in checkout'\n  kubectl dc cancel --all",
	}
	request := &appsv1.DeploymentRequest{}
	addReason(command, &request.Reason)
	return p.onLatest(command, request, appsclient.DeploymentConfigInterface.Cancel, "cancelled revision %d")
}

// subresourceCall is Cancel or Retry.
type subresourceCall func(appsclient.DeploymentConfigInterface, context.Context, string, *appsv1.DeploymentRequest, metav1.CreateOptions) (*appsv1.DeploymentConfig, error)

func (p *plugin) onLatest(command *cobra.Command, request *appsv1.DeploymentRequest, call subresourceCall, outcome string) *cobra.Command {
	flags := addChange(command)
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		request.Name = config.Name
		result, err := call(p.configs(config.Namespace), ctx, config.Name, request, metav1.CreateOptions{DryRun: flags.option()})
		if err != nil {
			return refusal(err)
		}
		if result.Status.Condition(appsv1.DeploymentProgressing).Reason == appsv1.ReasonRevisionCreateError {
			return p.report(flags, result, "cancelled the rollout that ran while the latest revision cannot be created")
		}
		return p.report(flags, result, fmt.Sprintf(outcome, result.Status.LatestVersion))
	})
}
