package cli

import (
	"context"

	"github.com/spf13/cobra"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func (p *plugin) pause() *cobra.Command {
	return p.setPaused(&cobra.Command{
		Use:     "pause",
		Short:   "Hold a running rollout and all triggers",
		Example: "  kubectl dc pause web\n  kubectl dc pause -A -l tier=frontend",
	}, true, "paused")
}

func (p *plugin) resume() *cobra.Command {
	return p.setPaused(&cobra.Command{
		Use:     "resume",
		Short:   "Go on after a pause, or approve a rollout that waits at a gate",
		Example: "  kubectl dc resume web\n  kubectl dc resume --all",
	}, false, "resumed")
}

func (p *plugin) setPaused(command *cobra.Command, paused bool, outcome string) *cobra.Command {
	flags := addChange(command)
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		// A rollout may reach a gate at any moment, and a resume that was not needed must not approve that.
		if config.Spec.Paused == paused {
			return p.report(flags, config, "already "+outcome)
		}
		result, err := p.client().SetPaused(ctx, config, paused, "", flags.option())
		if err != nil {
			return err
		}
		return p.report(flags, result, outcome)
	})
}
