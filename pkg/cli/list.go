package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

type listFlags struct {
	*format
	selector                            string
	everywhere, watch, awaitingApproval bool
}

func (o listFlags) wants(config *appsv1.DeploymentConfig) bool {
	return !o.awaitingApproval || health.AwaitsApproval(config)
}

func (p *plugin) list() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Show each config's ready pods, status and serving revision",
		Example: "  kubectl dc list\n  kubectl dc list -A -l team=shop\n  kubectl dc list -A --awaiting-approval --watch",
		Args:    cobra.NoArgs,
	}
	o, flags := listFlags{format: addFormat(command)}, command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "List the configs that match this label selector")
	flags.BoolVarP(&o.everywhere, "all-namespaces", "A", false, "List the configs of all namespaces")
	flags.BoolVarP(&o.watch, "watch", "w", false, "After the list, print each config again when it changes")
	flags.BoolVar(&o.awaitingApproval, "awaiting-approval", false, "List only the configs whose rollout waits for an approval")
	command.RunE = p.online(func(ctx context.Context, _ []string) error {
		if o.watch {
			return p.watchList(ctx, o)
		}
		configs, err := p.configs(p.scope(o.everywhere)).List(ctx, metav1.ListOptions{LabelSelector: o.selector})
		if err != nil {
			return err
		}
		return p.printConfigs(ctx, o, slices.DeleteFunc(configs.Items, func(config appsv1.DeploymentConfig) bool { return !o.wants(&config) }))
	})
	return command
}

func (p *plugin) printConfigs(ctx context.Context, o listFlags, configs []appsv1.DeploymentConfig) error {
	if o.printer != nil {
		for i := range configs {
			configs[i].SetGroupVersionKind(appsv1.ConfigKind)
		}
		return printList(o.printer, p.Out, configs)
	}
	if len(configs) == 0 {
		_, err := fmt.Fprintln(p.ErrOut, "No config found.")
		return err
	}
	controllers, err := p.kube.CoreV1().ReplicationControllers(p.scope(o.everywhere)).List(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel})
	if err != nil {
		return err
	}
	table, byConfig := newColumns(p.Out), groupByConfig(controllers.Items)
	table.row(o.headings()...)
	for _, config := range configs {
		table.row(o.cells(&config, revision.Owned(&config, byConfig[types.NamespacedName{Namespace: config.Namespace, Name: config.Name}]))...)
	}
	return table.Flush()
}

func (o listFlags) headings() []string {
	return o.withNamespace("NAMESPACE", "NAME", "READY", "STATUS", "SERVING", "LATEST", "AGE", "CAUSE")
}

func (o listFlags) cells(config *appsv1.DeploymentConfig, revisions revision.List) []string {
	serving := "-"
	if r := revisions.Serving(); r != nil {
		serving = fmt.Sprint(r.Number)
	}
	word, cause := health.Of(config)
	return o.withNamespace(config.Namespace, config.Name, health.Ready(config), string(word), serving, fmt.Sprint(config.Status.LatestVersion), age(config.CreationTimestamp), cause)
}

// withNamespace drops the first cell unless all namespaces are listed.
func (o listFlags) withNamespace(cells ...string) []string {
	if o.everywhere {
		return cells
	}
	return cells[1:]
}
