package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/dc-apiserver/dc-apiserver/pkg/internal/health"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func (p *plugin) list() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Show each config's ready pods, serving revision and trouble",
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
		controllers, err := p.controllersByOwner(ctx, p.scope(*everywhere))
		if err != nil {
			return err
		}
		table := newColumns(p.Out)
		row := func(namespace string, cells ...string) {
			if *everywhere {
				cells = append([]string{namespace}, cells...)
			}
			table.row(cells...)
		}
		row("NAMESPACE", "NAME", "READY", "STATUS", "SERVING", "LATEST", "AGE", "CAUSE")
		for _, config := range configs.Items {
			serving := "-"
			if r := revision.Owned(&config, controllers[config.UID]).Serving(); r != nil {
				serving = fmt.Sprint(r.Number)
			}
			word, cause := health.Of(&config)
			row(config.Namespace, config.Name, health.Ready(&config), string(word), serving, fmt.Sprint(config.Status.LatestVersion), age(config.CreationTimestamp), cause)
		}
		return table.Flush()
	})
	return command
}

// controllersByOwner reads all revisions in one list, and not one for each config.
func (p *plugin) controllersByOwner(ctx context.Context, namespace string) (map[types.UID][]*corev1.ReplicationController, error) {
	owned := map[types.UID][]*corev1.ReplicationController{}
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return p.kube.CoreV1().ReplicationControllers(namespace).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel}, func(object runtime.Object) error {
		rc := object.(*corev1.ReplicationController)
		if owner := metav1.GetControllerOfNoCopy(rc); owner != nil {
			owned[owner.UID] = append(owned[owner.UID], rc)
		}
		return nil
	})
	return owned, err
}
