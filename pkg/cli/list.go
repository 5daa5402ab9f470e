package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status/health"
)

func (p *plugin) list() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Show each config's ready pods, status and serving revision",
		Example: "  kubectl dc list\n  kubectl dc list -A -l team=shop",
		Args:    cobra.NoArgs,
	}
	selector := command.Flags().StringP("selector", "l", "", "List the configs that match this label selector")
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "List the configs of all namespaces")
	command.RunE = p.online(func(ctx context.Context, _ []string) error {
		configs, err := p.configs(p.scope(*everywhere)).List(ctx, metav1.ListOptions{LabelSelector: *selector})
		if err != nil {
			return err
		}
		if len(configs.Items) == 0 {
			_, err := fmt.Fprintln(p.ErrOut, "No config found.")
			return err
		}
		controllers, err := p.kube.CoreV1().ReplicationControllers(p.scope(*everywhere)).List(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel})
		if err != nil {
			return err
		}
		table, byConfig := newColumns(p.Out), groupByConfig(controllers.Items)
		row := func(namespace string, cells ...string) {
			if *everywhere {
				cells = append([]string{namespace}, cells...)
			}
			table.row(cells...)
		}
		row("NAMESPACE", "NAME", "READY", "STATUS", "SERVING", "LATEST", "AGE", "CAUSE")
		for _, config := range configs.Items {
			serving := "-"
			if r := revision.Owned(&config, byConfig[types.NamespacedName{Namespace: config.Namespace, Name: config.Name}]).Serving(); r != nil {
				serving = fmt.Sprint(r.Number)
			}
			word, cause := health.Of(&config)
			row(config.Namespace, config.Name, health.Ready(&config), string(word), serving, fmt.Sprint(config.Status.LatestVersion), age(config.CreationTimestamp), cause)
		}
		return table.Flush()
	})
	return command
}
