package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) approve() *cobra.Command {
	command := &cobra.Command{
		Use:   "approve",
		Short: "Let a rollout start, or go past the step of its release plan at which it stands",
		Long: "Approves the current step of the latest revision, or overrules the failure that holds it.\n" +
			"Name the revision that you have looked at, and a newer one is not approved in its place.",
		Example: "  kubectl dc approve web\n  kubectl dc approve web --revision=4 --step=2 --reason='CHG-1042'\n  kubectl dc approve web --all-steps",
	}
	request := &appsv1.DeploymentApproval{}
	command.Flags().BoolVar(&request.AllSteps, "all-steps", false, "Skip all remaining steps, with their waits and checks")
	return p.decide(command, request, approval.Approve, "approved")
}

func (p *plugin) reject() *cobra.Command {
	command := &cobra.Command{
		Use:     "reject",
		Short:   "Refuse the approval that a rollout needs, and go back to the revision that serves",
		Example: "  kubectl dc reject web --reason='the migration drops a column'\n  kubectl dc reject web --revision=4",
	}
	return p.decide(command, &appsv1.DeploymentApproval{}, approval.Reject, "rejected")
}

func (p *plugin) override() *cobra.Command {
	command := p.decide(&cobra.Command{
		Use:   "override",
		Short: "In an emergency, take a rollout past every ReleasePolicy",
		Long: "Takes the latest revision past the freezes and approvals of all ReleasePolicies. If a policy has given it steps or checks,\n" +
			"it also skips the remaining ones. It needs the role dc-apiserver-override, and is recorded in the history and in an event.",
		Example: "  kubectl dc override web --reason='INC-7: the fix for the outage'",
	}, &appsv1.DeploymentApproval{}, approval.Override, "overrode the policies for")
	utilruntime.Must(command.MarkFlagRequired("reason")) // decide has added it.
	return command
}

func (p *plugin) decide(command *cobra.Command, request *appsv1.DeploymentApproval, call userclient.Decision, outcome string) *cobra.Command {
	flags := addChange(command)
	command.Flags().Int64Var(&request.Revision, "revision", 0, "Do so only if this is the latest revision")
	command.Flags().Int32Var(&request.Step, "step", 0, "Do so only if the rollout is at this step")
	addReason(command, &request.Reason)
	command.Use += " NAME"
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), p.completeNames
	command.RunE = p.online(func(ctx context.Context, args []string) (err error) {
		if request.Name, err = nameOf(args[0], configKinds); err != nil {
			return err
		}
		// With --revision, an approver needs no right to read the config.
		if !command.Flags().Changed("revision") {
			config, err := p.get(ctx, request.Name)
			if err != nil {
				return err
			}
			request.Revision = config.Status.LatestVersion
		}
		config, err := p.client().Decide(ctx, call, p.namespace, request, flags.option())
		if err != nil {
			return err
		}
		return p.report(flags, config, fmt.Sprintf("%s revision %d", outcome, request.Revision))
	})
	return command
}

func addReason(command *cobra.Command, reason *string) {
	command.Flags().StringVar(reason, "reason", "", fmt.Sprintf("Why, for the history; at most %d bytes", history.MaxTextBytes))
}
