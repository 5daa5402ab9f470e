package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	kubectlset "k8s.io/kubectl/pkg/cmd/set"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	kubectlscheme "k8s.io/kubectl/pkg/scheme"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// teachKubectl lets kubectl's own commands decode a config and find its pod template. It has only globals for both.
var teachKubectl = sync.OnceFunc(func() {
	utilruntime.Must(appsv1.AddToScheme(kubectlscheme.Scheme))
	polymorphichelpers.UpdatePodSpecForObjectFn = updatePodSpec
})

// updatePodSpec refuses to change an image that an automatic trigger owns, since the server would put it back.
func updatePodSpec(object runtime.Object, update func(*corev1.PodSpec) error) (bool, error) {
	config, isConfig := object.(*appsv1.DeploymentConfig)
	if !isConfig || config.Spec.Template == nil {
		return false, errors.New("it is not a DeploymentConfig with a template")
	}
	before := config.Spec.DeepCopy()
	if err := update(&config.Spec.Template.Spec); err != nil {
		return true, err
	}
	for _, params := range config.Spec.ImageTriggers() {
		for _, name := range params.ContainerNames {
			if container := config.Spec.Container(name); params.Automatic && container != nil && container.Image != before.Container(name).Image {
				return true, fmt.Errorf("an automatic trigger on %s owns the image of container %s; to take it over, first run: kubectl dc set triggers %s --from-image=%s --manual",
					params.From.Name, name, config.Name, triggerArgument(config, params.From))
			}
		}
	}
	return true, nil
}

// factory is how kubectl's commands reach the cluster. MatchVersionFlags adds the client's defaults, which exec and port-forward rely on.
func (p *plugin) factory() cmdutil.Factory {
	return cmdutil.NewFactory(cmdutil.NewMatchVersionFlags(p.flags))
}

func (p *plugin) set() *cobra.Command {
	teachKubectl()
	image := forConfigs(kubectlset.NewCmdImage(p.factory(), p.IOStreams))
	image.Use, image.Short = "image (NAME... | -l SELECTOR | --all | -f FILE) CONTAINER=IMAGE...", "Set the images of containers"
	image.Long = "Sets images as 'kubectl set image' does; * means every container. It refuses a container that an automatic trigger owns."
	image.Example = "  kubectl dc set image web app=registry.example.com/shop/web:1.4"

	env := forConfigs(kubectlset.NewCmdEnv(p.factory(), p.IOStreams))
	env.Use, env.Short = "env (NAME... | -l SELECTOR | --all | -f FILE) [KEY=VALUE | KEY-]...", "Set, remove or list the variables of containers"
	env.Long = "Changes variables as 'kubectl set env' does."
	env.Example = "  kubectl dc set env web MODE=live DEBUG-\n  kubectl dc set env web --from=secret/database --prefix=DB_\n  kubectl dc set env web --list"

	image.ValidArgsFunction, env.ValidArgsFunction = p.completeNames, p.completeNames
	command := &cobra.Command{Use: "set", Short: "Change a config's images, variables or triggers", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(image, env, p.setTriggers())
	return command
}

// forConfigs adapts one of kubectl's commands to bare config names, by adding the kind to its arguments.
func forConfigs(command *cobra.Command) *cobra.Command {
	const kind = "deploymentconfigs.v1." + appsv1.GroupName
	run := command.Run
	command.Run, command.RunE = nil, func(command *cobra.Command, args []string) error {
		if len(args) > 1 && slices.Contains(configKinds, args[0]) && !isAssignment(args[1]) {
			args = args[1:]
		}
		names := 0
		for ; names < len(args) && !isAssignment(args[names]); names++ {
			name, err := nameOf(args[names], configKinds)
			if err != nil {
				return err
			}
			args[names] = kind + "/" + name
		}
		if names == 0 && !command.Flags().Changed("filename") && !command.Flags().Changed("kustomize") {
			if !command.Flags().Changed("all") && !command.Flags().Changed("selector") {
				return errors.New("give either names, or -l, --all or -f")
			}
			args = append([]string{kind}, args...)
		}
		run(command, args)
		return nil
	}
	return command
}

func isAssignment(arg string) bool { return strings.Contains(arg, "=") || strings.HasSuffix(arg, "-") }
