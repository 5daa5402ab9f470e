package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
)

func (p *plugin) approve() *cobra.Command {
	command := &cobra.Command{
		Use:   "approve",
		Short: "Let a rollout go past the step of its release plan at which it stands",
		Long: "Approves the current step of the latest revision, or overrules the failure that holds it.\n" +
			"Name the revision that you have looked at, and a newer one is not approved in its place.",
		Example: "  kubectl dc approve web\n  kubectl dc approve web --revision=4 --step=2\n  kubectl dc approve web --all-steps",
	}
	flags, request := addChange(command), appsv1.DeploymentApproval{}
	command.Flags().Int64Var(&request.Revision, "revision", 0, "Approve only if this is the latest revision")
	command.Flags().Int32Var(&request.Step, "step", 0, "Approve only if the rollout is at this step")
	command.Flags().BoolVar(&request.AllSteps, "all-steps", false, "Skip all remaining steps, with their waits and checks")
	command.Use += " NAME"
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), p.completeNames
	command.RunE = p.online(func(ctx context.Context, args []string) (err error) {
		if request.Name, err = nameOf(args[0], configKinds); err != nil {
			return err
		}
		// With --revision, an approver needs no other right than to approve.
		if !command.Flags().Changed("revision") {
			config, err := p.get(ctx, request.Name)
			if err != nil {
				return err
			}
			request.Revision = config.Status.LatestVersion
		}
		config, err := approval.Approve(ctx, p.apps.AppsV1(), p.namespace, &request, metav1.CreateOptions{DryRun: flags.option()})
		if err != nil {
			return refusal(err)
		}
		return p.report(flags, config, fmt.Sprintf("approved revision %d", request.Revision))
	})
	return command
}
