package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

func (p *plugin) delete() *cobra.Command {
	command := &cobra.Command{
		Use:   "delete NAME...",
		Short: "Remove a config with its revisions and pods, and wait until they are gone",
		Long: "Pauses the config, drains it, and removes it with its revisions and their pods.\n" +
			"It also sweeps up what a config that no longer exists has left behind.",
		Example:           "  kubectl dc delete web\n  kubectl dc delete web api --timeout=2m",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: p.completeNames,
	}
	flags := addChange(command)
	timeout := command.Flags().Duration("timeout", 0, "How long to wait; 0 is for ever")
	ignore := command.Flags().Bool("ignore-not-found", false, "Succeed if there is nothing to remove")
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		ctx, cancel := withTimeout(ctx, *timeout)
		defer cancel()
		var errs []error
		for _, arg := range args {
			if err := p.remove(ctx, arg, flags); err != nil && (!*ignore || !apierrors.IsNotFound(err)) {
				errs = append(errs, fmt.Errorf("%s: %w", arg, err))
			}
		}
		return errors.Join(errs...)
	})
	return command
}

func (p *plugin) remove(ctx context.Context, arg string, flags *changeFlags) error {
	name, err := nameOf(arg, configKinds)
	if err != nil {
		return err
	}
	found, err := p.remainsOf(ctx, name)
	if err != nil {
		return err
	}
	config, configs := found.config, p.configs(p.namespace)
	if config == nil && found.String() == "" {
		return apierrors.NewNotFound(appsv1.Resource("deploymentconfigs"), name)
	}
	if config == nil {
		config = &appsv1.DeploymentConfig{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name}}
	} else {
		// Try the deletion as a dry run first, so that a user who may not delete the config does not drain it.
		deletion := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(config.UID)), DryRun: []string{metav1.DryRunAll}}
		if err := configs.Delete(ctx, name, deletion); err != nil {
			return err
		}
		deletion.DryRun = flags.option()
		drain := []byte(`{"spec":{"paused":true,"replicas":0}}`)
		if _, err := configs.Patch(ctx, name, types.MergePatchType, drain, metav1.PatchOptions{DryRun: flags.option()}); err != nil {
			return err
		}
		if err := configs.Delete(ctx, name, deletion); apierror.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if !flags.dryRun {
		if err := p.sweep(ctx, config); err != nil {
			return err
		}
	}
	return p.report(flags, config, fmt.Sprintf("deleted, with %s and %s", counted(len(found.revisions), "revision", "revisions"), counted(len(found.pods), "pod", "pods")))
}

func (p *plugin) sweep(ctx context.Context, deleted *appsv1.DeploymentConfig) error {
	var left remains
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		found, err := p.remainsOf(ctx, deleted.Name)
		if err != nil {
			return false, err
		}
		if left = found; left.config != nil && left.config.UID != deleted.UID {
			return false, errors.New("something has created it again; stop that first")
		}
		var errs []error
		for _, r := range left.revisions {
			if r.DeletionTimestamp == nil {
				errs = append(errs, apierror.IgnoreNotFound(p.kube.CoreV1().ReplicationControllers(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{
					Preconditions: metav1.NewUIDPreconditions(string(r.UID)), PropagationPolicy: new(metav1.DeletePropagationForeground),
				})))
			}
		}
		// Delete pods only after the revisions are gone, which would replace them.
		for _, pod := range left.pods {
			if len(left.revisions) == 0 && pod.DeletionTimestamp == nil {
				errs = append(errs, p.deletePod(ctx, pod))
			}
		}
		return left.String() == "", errors.Join(errs...)
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("timed out while waiting for %s to go; run the command again to go on", left)
	}
	return err
}

// remains is what the cluster holds under a config's name.
type remains struct {
	config    *appsv1.DeploymentConfig
	revisions revision.List
	pods      []*corev1.Pod
}

// String names one of the things that are left, or is empty if there is none.
func (r remains) String() string {
	switch {
	case len(r.pods) > 0:
		return "pod " + r.pods[0].Name
	case len(r.revisions) > 0:
		return "revision " + r.revisions[0].Name
	case r.config != nil:
		return "the finalizers of " + r.config.Name
	}
	return ""
}

// remainsOf passes over revisions that were released or belong to something else, and over their pods.
func (p *plugin) remainsOf(ctx context.Context, name string) (remains, error) {
	var found remains
	core := p.kube.CoreV1()
	controllers, err := core.ReplicationControllers(p.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, err
	}
	foreign := sets.New[string]()
	for i := range controllers.Items {
		if r := revision.From(&controllers.Items[i]); r != nil && r.ConfigName == name && r.Labelled() && !controlledByOtherKind(r) {
			found.revisions = append(found.revisions, r)
		} else {
			foreign.Insert(controllers.Items[i].Name)
		}
	}
	for _, selector := range []string{labels.Set{revision.PodConfigLabel: name}.String(), revision.HelperLabel} {
		pods, err := core.Pods(p.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return found, err
		}
		for _, pod := range pods.Items {
			maker, owner := pod.Annotations[revision.NameAnnotation], metav1.GetControllerOfNoCopy(&pod)
			if config, _, _ := revision.ParseName(maker); config == name && !foreign.Has(maker) && (owner == nil || owner.Name == maker) {
				found.pods = append(found.pods, &pod)
			}
		}
	}
	config, err := p.configs(p.namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		found.config = config
	}
	return found, apierror.IgnoreNotFound(err)
}

func (p *plugin) deletePod(ctx context.Context, pod *corev1.Pod) error {
	return apierror.IgnoreNotFound(p.kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID))))
}
