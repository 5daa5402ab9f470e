package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) latest() *cobra.Command {
	command := &cobra.Command{
		Use:   "latest",
		Short: "Start a rollout and print its number",
		Long: "Resolves the image triggers and starts a rollout. If one is already under way for the current template,\n" +
			"that one is reported instead, so a pipeline does not race with a trigger.",
		Example: "  kubectl dc latest web\n  kubectl dc latest -l team=shop\n  kubectl dc latest web -o jsonpath='{.status.latestVersion}'",
	}
	flags := addChange(command)
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		result, started, err := p.start(ctx, config, flags.option())
		if err != nil {
			return userclient.Refusal(err)
		}
		outcome := "revision %d is already under way"
		if started {
			outcome = "started revision %d"
		}
		return p.report(flags, result, fmt.Sprintf(outcome, result.Status.LatestVersion))
	})
}

func (p *plugin) start(ctx context.Context, before *appsv1.DeploymentConfig, dryRun []string) (result *appsv1.DeploymentConfig, started bool, err error) {
	instantiate := func(force bool, dryRun []string) (*appsv1.DeploymentConfig, error) {
		return p.configs(before.Namespace).Instantiate(ctx, before.Name,
			&appsv1.DeploymentRequest{Name: before.Name, Latest: true, Force: force}, metav1.CreateOptions{DryRun: dryRun})
	}
	// Only force resolves a manual trigger, so a dry run has to show whether its image has moved.
	wanted := before
	if slices.ContainsFunc(before.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool { return !params.Automatic }) {
		if wanted, err = instantiate(true, []string{metav1.DryRunAll}); err != nil {
			return nil, false, err
		}
	}
	if revision.SameTemplate(before, wanted) {
		// Without force, the server starts a rollout only if a trigger is due, so none starts twice. If it starts none, the result has no name.
		if result, err = instantiate(false, dryRun); err != nil || result.Name != "" {
			return result, true, err
		}
		if result, err = p.configs(before.Namespace).Get(ctx, before.Name, metav1.GetOptions{}); err != nil {
			return nil, false, err
		}
		if found, err := p.underWay(ctx, result, before.Status.LatestVersion); found || err != nil {
			return result, false, err
		}
	}
	result, err = instantiate(true, dryRun)
	return result, true, err
}

// underWay reports whether the current template is rolling out, or has been since the command began.
func (p *plugin) underWay(ctx context.Context, config *appsv1.DeploymentConfig, versionAtStart int64) (bool, error) {
	revisions, err := p.revisions(ctx, config)
	latest := revisions.Get(config.Status.LatestVersion)
	if err != nil || latest == nil {
		return config.Status.LatestVersion > 0, err
	}
	encoded, damage := latest.Config()
	same := damage == nil && revision.SameTemplate(config, encoded)
	return same && !latest.Cancelled() && (latest.Phase().Active() || latest.Number > versionAtStart), nil
}
