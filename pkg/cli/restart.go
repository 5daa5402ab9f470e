package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) restart() *cobra.Command {
	command := &cobra.Command{
		Use:     "restart",
		Short:   "Replace the pods in a rollout, with the same images",
		Long:    "Sets the template's annotation " + trigger.RestartedAtAnnotation + ", and starts the rollout if no trigger does.",
		Example: "  kubectl dc restart web\n  kubectl dc restart -l team=shop",
	}
	flags := addChange(command)
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		config, err := p.update(ctx, config, flags.dryRun, func(config *appsv1.DeploymentConfig) error {
			if config.Spec.Paused {
				return errors.New("it is paused; resume it first")
			}
			trigger.Restart(config, time.Now())
			return nil
		})
		if err == nil && !config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
			config, err = p.configs(config.Namespace).Instantiate(ctx, config.Name, &appsv1.DeploymentRequest{Name: config.Name, Force: true}, metav1.CreateOptions{DryRun: flags.option()})
		}
		if err != nil {
			return userclient.Refusal(err)
		}
		return p.report(flags, config, "restarted")
	})
}
