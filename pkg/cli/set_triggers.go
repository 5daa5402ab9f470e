package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

type triggerFlags struct {
	fromConfig, manual, auto, remove, removeAll bool
	fromImage                                   string
	containers                                  []string
}

func (p *plugin) setTriggers() *cobra.Command {
	command := &cobra.Command{
		Use:   "triggers",
		Short: "List, add, remove or suspend triggers",
		Long: "Without flags it lists the triggers. --from-config and --from-image add one, or with --remove remove it.\n" +
			"--manual and --auto apply to that one, or else to all.",
		Example: "  kubectl dc set triggers web\n  kubectl dc set triggers web --from-image=registry.example.com/shop/web:stable -c app\n" +
			"  kubectl dc set triggers web --from-image=test/web:ready --remove\n  kubectl dc set triggers web --manual",
	}
	var o triggerFlags
	changes, flags := addChange(command), command.Flags()
	flags.BoolVar(&o.fromConfig, "from-config", false, "The trigger on changes of the template")
	flags.StringVar(&o.fromImage, "from-image", "", "The trigger on [NAMESPACE/]STREAM:TAG, or on an image whose name starts with its registry")
	flags.StringSliceVarP(&o.containers, "containers", "c", nil, "The containers that get that image, if the template has several; * means all")
	flags.BoolVar(&o.manual, "manual", false, "Start no rollout unasked")
	flags.BoolVar(&o.auto, "auto", false, "Start rollouts unasked")
	flags.BoolVar(&o.remove, "remove", false, "Remove the trigger")
	flags.BoolVar(&o.removeAll, "remove-all", false, "Remove all triggers")
	command.MarkFlagsMutuallyExclusive("manual", "auto", "remove", "remove-all")
	command.MarkFlagsMutuallyExclusive("from-config", "from-image", "remove-all")
	return p.forEach(command, func(ctx context.Context, config *appsv1.DeploymentConfig) error {
		if !o.fromConfig && o.fromImage == "" && !o.manual && !o.auto && !o.remove && !o.removeAll && o.containers == nil {
			return p.listTriggers(config, changes)
		}
		updated, err := p.update(ctx, config, changes.dryRun, o.apply)
		if err != nil {
			return err
		}
		return p.report(changes, updated, "triggers updated")
	})
}

func (p *plugin) listTriggers(config *appsv1.DeploymentConfig, flags *changeFlags) error {
	if flags.printer != nil {
		return flags.printer.PrintObj(config, p.Out)
	}
	table := newColumns(p.Out)
	table.row("NAME", "TYPE", "VALUE", "AUTO")
	table.row(p.label(config), "config", "", strconv.FormatBool(config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange)))
	for _, params := range config.Spec.ImageTriggers() {
		table.row(p.label(config), "image", fmt.Sprintf("%s (%s)", triggerArgument(config, params.From), strings.Join(params.ContainerNames, ", ")), strconv.FormatBool(params.Automatic))
	}
	return table.Flush()
}

// triggerArgument is how --from-image names a trigger's source.
func triggerArgument(config *appsv1.DeploymentConfig, from corev1.ObjectReference) string {
	if from.Kind == appsv1.KindDockerImage || cmp.Or(from.Namespace, config.Namespace) == config.Namespace {
		return from.Name
	}
	return from.Namespace + "/" + from.Name
}

func triggerSource(config *appsv1.DeploymentConfig, arg string) corev1.ObjectReference {
	namespace, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		namespace, name = config.Namespace, arg
	}
	if strings.ContainsAny(namespace, ".:") || strings.Contains(name, "/") {
		return corev1.ObjectReference{Kind: appsv1.KindDockerImage, Name: arg}
	}
	return corev1.ObjectReference{Kind: appsv1.KindImageStreamTag, Namespace: namespace, Name: stream.Parse(namespace, name).String()}
}

func (o triggerFlags) apply(config *appsv1.DeploymentConfig) error {
	switch {
	case o.fromImage != "":
		return o.applyToImage(config)
	case o.containers != nil || o.remove && !o.fromConfig:
		return errors.New("--containers needs --from-image, and --remove needs that or --from-config")
	case o.removeAll:
		config.Spec.Triggers = appsv1.DeploymentTriggerPolicies{}
		return nil
	}
	if o.manual || o.remove {
		config.Spec.Triggers = slices.DeleteFunc(config.Spec.Triggers, func(policy appsv1.DeploymentTriggerPolicy) bool {
			return policy.Type == appsv1.DeploymentTriggerOnConfigChange
		})
	} else if !config.Spec.HasTrigger(appsv1.DeploymentTriggerOnConfigChange) {
		config.Spec.Triggers = append(config.Spec.Triggers, appsv1.DeploymentTriggerPolicy{Type: appsv1.DeploymentTriggerOnConfigChange})
	}
	for _, params := range config.Spec.ImageTriggers() {
		if !o.fromConfig {
			params.Automatic = o.auto
		}
	}
	return nil
}

// applyToImage takes the named containers away from other triggers, since two would fight over them.
func (o triggerFlags) applyToImage(config *appsv1.DeploymentConfig) error {
	from, containers := triggerSource(config, o.fromImage), o.containers
	matches := func(params *appsv1.DeploymentTriggerImageChangeParams) bool {
		return params.From == from || triggerArgument(config, params.From) == o.fromImage
	}
	exists := slices.ContainsFunc(config.Spec.ImageTriggers(), matches)
	switch own := config.Spec.Template.Spec.Containers; {
	case o.remove && !exists:
		return fmt.Errorf("it has no trigger on %s", o.fromImage)
	case slices.Contains(containers, "*"), !exists && containers == nil && len(own) == 1:
		containers = nil
		for _, container := range own {
			containers = append(containers, container.Name)
		}
	case !exists && containers == nil:
		return errors.New("it has several containers; name those that get the image with -c")
	}
	if at := slices.IndexFunc(containers, func(name string) bool { return config.Spec.Container(name) == nil }); at >= 0 {
		return fmt.Errorf("it has no container %s", containers[at])
	}
	if !exists {
		config.Spec.Triggers = append(config.Spec.Triggers, appsv1.DeploymentTriggerPolicy{
			Type: appsv1.DeploymentTriggerOnImageChange, ImageChangeParams: &appsv1.DeploymentTriggerImageChangeParams{From: from},
		})
	}
	config.Spec.Triggers = slices.DeleteFunc(config.Spec.Triggers, func(policy appsv1.DeploymentTriggerPolicy) bool {
		switch params := policy.ImageChangeParams; {
		case params == nil || o.remove:
			return params != nil && matches(params)
		case !matches(params):
			params.ContainerNames = slices.DeleteFunc(params.ContainerNames, func(name string) bool { return slices.Contains(containers, name) })
			return len(params.ContainerNames) == 0
		default:
			if params.Automatic = !o.manual; containers != nil {
				params.ContainerNames = containers
			}
			return false
		}
	})
	return nil
}
