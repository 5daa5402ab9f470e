package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// retention says which revisions prune leaves.
type retention struct {
	complete, failed uint
	youngerThan      time.Duration
	orphans          bool
}

func (p *plugin) prune() *cobra.Command {
	command := &cobra.Command{
		Use:   "prune",
		Short: "Remove old revisions with their deployer and hook pods",
		Long: "Lists what it would remove unless --confirm is given. It touches only finished revisions at zero replicas,\n" +
			"and never a config's serving or latest one. The keep counts are of the revisions that it could remove.",
		Example: "  kubectl dc prune\n  kubectl dc prune -A --orphans --keep-complete=2 --confirm",
		Args:    cobra.NoArgs,
	}
	var (
		keep retention
		dry  dryRun
	)
	output, flags := addFormat(command), command.Flags()
	dry.addFlag(flags)
	flags.UintVar(&keep.complete, "keep-complete", 5, "Complete revisions to keep for each config")
	flags.UintVar(&keep.failed, "keep-failed", 1, "Failed revisions to keep for each config")
	flags.DurationVar(&keep.youngerThan, "keep-younger-than", time.Hour, "Keep revisions younger than this")
	flags.BoolVar(&keep.orphans, "orphans", false, "Also remove the revisions of configs that no longer exist")
	confirm := flags.Bool("confirm", false, "Remove them")
	everywhere := flags.BoolP("all-namespaces", "A", false, "Prune in all namespaces")

	command.RunE = p.online(func(ctx context.Context, _ []string) error {
		// List revisions before configs, so that the revisions of a config created in between are not taken for orphans.
		controllers, err := p.kube.CoreV1().ReplicationControllers(p.scope(*everywhere)).List(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel})
		if err != nil {
			return err
		}
		configs, err := p.configs(p.scope(*everywhere)).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var (
			errs   []error
			listed revision.List
		)
		removing := *confirm && !bool(dry)
		for _, r := range keep.prunable(configs.Items, controllers.Items, time.Now()) {
			if removing {
				if err := p.removeRevision(ctx, r); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", p.label(r), err))
					continue
				}
			}
			listed = append(listed, r)
		}
		return errors.Join(append(errs, p.printPruned(output, listed, removing))...)
	})
	return command
}

// groupByConfig sorts revisions by the config that their name and label give, whoever owns them.
func groupByConfig(controllers []corev1.ReplicationController) map[types.NamespacedName][]*corev1.ReplicationController {
	byConfig := map[types.NamespacedName][]*corev1.ReplicationController{}
	for i := range controllers {
		if r := revision.From(&controllers[i]); r != nil && r.Labelled() {
			key := types.NamespacedName{Namespace: r.Namespace, Name: r.ConfigName}
			byConfig[key] = append(byConfig[key], r.ReplicationController)
		}
	}
	return byConfig
}

func (keep retention) prunable(configs []appsv1.DeploymentConfig, controllers []corev1.ReplicationController, now time.Time) revision.List {
	removable := func(r *revision.Revision) bool {
		return r.Phase().Finished() && r.Idle() && now.Sub(r.CreationTimestamp.Time) >= keep.youngerThan
	}
	byConfig := groupByConfig(controllers)
	var found revision.List
	for _, config := range configs {
		key := types.NamespacedName{Namespace: config.Namespace, Name: config.Name}
		revisions, left := revision.Owned(&config, byConfig[key]), map[revision.Phase]uint{revision.Complete: keep.complete, revision.Failed: keep.failed}
		delete(byConfig, key)
		for _, r := range slices.Backward(revisions) {
			switch {
			case r == revisions.Serving() || r.Number >= config.Status.LatestVersion || !removable(r):
			case left[r.Phase()] > 0:
				left[r.Phase()]--
			default:
				found = append(found, r)
			}
		}
	}
	for _, rc := range slices.Concat(slices.Collect(maps.Values(byConfig))...) {
		if r := revision.From(rc); keep.orphans && removable(r) && !controlledByOtherKind(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *revision.Revision) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.ConfigName, b.ConfigName), cmp.Compare(a.Number, b.Number))
	})
	return found
}

func controlledByOtherKind(r *revision.Revision) bool {
	owner := metav1.GetControllerOfNoCopy(r)
	return owner != nil && owner.Kind != appsv1.ConfigKind.Kind
}

// removeRevision fails if the revision has changed since it was judged.
func (p *plugin) removeRevision(ctx context.Context, r *revision.Revision) error {
	core := p.kube.CoreV1()
	helpers, err := core.Pods(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set{revision.HelperLabel: r.Name}.String()})
	if err != nil {
		return err
	}
	err = core.ReplicationControllers(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &r.UID, ResourceVersion: &r.ResourceVersion}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if apierror.IgnoreNotFound(err) != nil {
		return err
	}
	var errs []error
	for _, pod := range helpers.Items {
		if r.HasHelper(&pod) || revision.HelperOf(&pod) == r.Name {
			errs = append(errs, p.deletePod(ctx, &pod))
		}
	}
	return errors.Join(errs...)
}

func (p *plugin) printPruned(output *format, revisions revision.List, removed bool) error {
	switch {
	case len(revisions) == 0:
		fmt.Fprintln(p.ErrOut, "Nothing to prune.")
	case removed:
		fmt.Fprintln(p.ErrOut, "Removed:")
	default:
		fmt.Fprintln(p.ErrOut, "With --confirm, these would be removed:")
	}
	if output.printer != nil {
		var items []revisionItem
		for _, r := range revisions {
			items = append(items, itemOf(r, nil))
		}
		return printList(output.printer, p.Out, items)
	}
	table := newColumns(p.Out)
	if len(revisions) > 0 {
		table.row("NAMESPACE", "NAME", "PHASE", "AGE")
	}
	for _, r := range revisions {
		table.row(r.Namespace, r.Name, string(r.Phase()), age(r.CreationTimestamp))
	}
	return table.Flush()
}
