package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	kubectlexec "k8s.io/kubectl/pkg/cmd/exec"
	kubectlportforward "k8s.io/kubectl/pkg/cmd/portforward"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func (p *plugin) exec() *cobra.Command {
	command := p.inServingPod(kubectlexec.NewCmdExec(p.factory(), p.raw))
	command.Use, command.Short = "exec NAME [-c CONTAINER] [-it] -- COMMAND [ARG...]", "Run a command in a ready pod of the serving revision"
	command.Long = "Works as 'kubectl exec' does, and exits with the command's code."
	command.Example = "  kubectl dc exec web -- env\n  kubectl dc exec web -it -- sh"
	utilruntime.Must(command.Flags().MarkHidden("filename"))
	return command
}

func (p *plugin) portForward() *cobra.Command {
	command := p.inServingPod(kubectlportforward.NewCmdPortForward(p.factory(), p.IOStreams))
	command.Use, command.Short = "port-forward NAME [LOCAL:]PORT...", "Forward local ports to a ready pod of the serving revision"
	command.Long = "Works as 'kubectl port-forward' does. It ends when that pod does."
	command.Example = "  kubectl dc port-forward web 8080\n  kubectl dc port-forward web :http"
	return command
}

// inServingPod gives one of kubectl's commands a pod in place of the config.
func (p *plugin) inServingPod(command *cobra.Command) *cobra.Command {
	const timeoutFlag = "pod-running-timeout"
	run, timeout := command.Run, command.Flags().Lookup(timeoutFlag)
	timeout.DefValue, timeout.Usage = "0s", "How long to wait for a ready pod"
	command.Run, command.Args, command.ValidArgsFunction = nil, cobra.MinimumNArgs(2), p.completeNames
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		deadline := time.Now()
		if timeout.Changed {
			deadline = deadline.Add(cmdutil.GetFlagDuration(command, timeoutFlag))
		}
		pod, err := p.servingPod(ctx, args[0])
		for ; errors.Is(err, errNoReadyPod) && time.Now().Before(deadline); pod, err = p.servingPod(ctx, args[0]) {
			time.Sleep(pollInterval)
		}
		if err == nil {
			run(command, append([]string{"pod/" + pod}, args[1:]...))
		}
		return err
	})
	return command
}

var errNoReadyPod = errors.New("no ready pod")

// servingPod passes over a canary's pods, and those of hooks.
func (p *plugin) servingPod(ctx context.Context, arg string) (string, error) {
	config, err := p.get(ctx, arg)
	if err != nil {
		return "", err
	}
	revisions, err := p.revisions(ctx, config)
	if err != nil {
		return "", err
	}
	serving := revisions.Serving()
	if serving == nil {
		return "", fmt.Errorf("%s has %w, since none of its rollouts has completed", config.Name, errNoReadyPod)
	}
	pods, err := p.kube.CoreV1().Pods(config.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(serving.Spec.Selector).String()})
	if err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		if serving.Runs(&pod) && revision.PodReady(&pod) {
			return pod.Name, nil
		}
	}
	return "", fmt.Errorf("%s, the serving revision, has %w; see 'kubectl dc describe %s'", serving.Name, errNoReadyPod, config.Name)
}
