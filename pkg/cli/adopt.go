package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// adoptingAnnotation marks a config whose adoption has not finished, with the UID of the controller that it takes over.
	adoptingAnnotation = "adopt.dc-apiserver.io/controller"
	// ownerLag gives the replication manager time to see that the pods are orphans. It would otherwise start extra ones.
	ownerLag = time.Second
)

func (p *plugin) adopt() *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt rc/NAME",
		Short: "Turn a running ReplicationController into revision 1 of a new config",
		Long: "Labels the controller's pods and hands them to the revision NAME-1, which replaces it. No pod restarts.\n" +
			"If it is interrupted, run it again.",
		Example: "  kubectl dc adopt rc/web",
		Args:    cobra.ExactArgs(1),
	}
	flags := addChange(command)
	timeout := command.Flags().Duration("timeout", 5*time.Minute, "How long to try; 0 is for ever")
	unfinished := func(err error) error {
		return fmt.Errorf("%w\nthe pods still run; run the command again to finish", err)
	}
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		name, err := nameOf(args[0], []string{"rc", "replicationcontroller", "replicationcontrollers"})
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(ctx, *timeout)
		defer cancel()
		config, err := p.beginAdoption(ctx, name, flags.option())
		if err != nil && ctx.Err() != nil {
			return unfinished(err) // The config may have been stored.
		}
		if err != nil {
			return err
		}
		if _, adopting := config.Annotations[adoptingAnnotation]; !adopting {
			return p.report(flags, config, "already a config")
		}
		if !flags.dryRun {
			if config, err = p.finishAdoption(ctx, config); err != nil {
				return unfinished(err)
			}
		}
		return p.report(flags, config, "adopted "+counted(int(config.Spec.Replicas), "pod", "pods")+" as revision 1")
	})
	return command
}

// beginAdoption creates the config, paused. Its annotation lets a second run continue an interrupted adoption.
func (p *plugin) beginAdoption(ctx context.Context, name string, dryRun []string) (*appsv1.DeploymentConfig, error) {
	controllers := p.kube.CoreV1().ReplicationControllers(p.namespace)
	rc, rcErr := controllers.Get(ctx, name, metav1.GetOptions{})
	config, err := p.configs(p.namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil && (apierrors.IsNotFound(rcErr) || rcErr == nil && config.Annotations[adoptingAnnotation] == string(rc.UID)):
		return config, nil
	case rcErr != nil:
		return nil, rcErr
	case err == nil:
		return nil, fmt.Errorf("a config named %s exists already", name)
	case !apierrors.IsNotFound(err):
		return nil, err
	case metav1.GetControllerOfNoCopy(rc) != nil || rc.Labels[revision.ConfigLabel] != "":
		return nil, fmt.Errorf("rc/%s is not bare: it belongs to something else", name)
	}
	for key, value := range adoptedLabels(name) {
		if own, set := rc.Spec.Template.Labels[key]; set && own != value {
			return nil, fmt.Errorf("its pods have the label %s=%s, and a revision's need %[1]s=%[3]s; changing that could cut them off from their Service", key, own, value)
		}
	}
	if _, err := controllers.Get(ctx, revision.Name(name, 1), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return nil, cmp.Or(err, fmt.Errorf("rc/%s is in the way", revision.Name(name, 1)))
	}
	annotations := labels.Merge(rc.Annotations, labels.Set{adoptingAnnotation: string(rc.UID)})
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return p.configs(p.namespace).Create(ctx, &appsv1.DeploymentConfig{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: rc.Labels, Annotations: annotations},
		Spec: appsv1.DeploymentConfigSpec{
			Paused: true, Replicas: *rc.Spec.Replicas, MinReadySeconds: rc.Spec.MinReadySeconds, Selector: rc.Spec.Selector, Template: rc.Spec.Template,
		},
	}, metav1.CreateOptions{DryRun: dryRun})
}

func adoptedLabels(name string) labels.Set {
	return labels.Set{revision.PodConfigLabel: name, revision.PodRevisionLabel: revision.Name(name, 1)}
}

// finishAdoption is idempotent, so that it can be run again after an interruption.
func (p *plugin) finishAdoption(ctx context.Context, config *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error) {
	config, err := p.retireBare(ctx, config)
	if err != nil {
		return nil, err
	}
	recorded := config.DeepCopy()
	recorded.Spec.Paused, recorded.Status.LatestVersion = false, 1
	recorded.Status.Details = revision.Because(appsv1.DeploymentTriggerManual, "adopted from rc/"+config.Name)
	delete(recorded.Annotations, adoptingAnnotation)
	first, err := revision.For(recorded, extension.Controller)
	if err != nil {
		return nil, err
	}
	first.SetSize(int(config.Spec.Replicas))
	first.MarkComplete(first.Size())
	// The config controller adopts the revision. The user may lack the right to set blockOwnerDeletion.
	first.OwnerReferences = nil
	if err := p.labelFreePods(ctx, config, first); err != nil {
		return nil, err
	}
	time.Sleep(ownerLag)
	if _, err := p.kube.CoreV1().ReplicationControllers(p.namespace).Create(ctx, first.ReplicationController, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, err
	}
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		current, err := p.configs(p.namespace).Get(ctx, config.Name, metav1.GetOptions{})
		return err == nil && current.Status.LatestVersion > 0, err
	})
	if err != nil {
		return nil, err
	}
	return p.configs(p.namespace).Patch(ctx, config.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}},"spec":{"paused":false}}`, adoptingAnnotation), metav1.PatchOptions{})
}

// retireBare deletes the old controller and leaves its pods. The config takes over its last size.
func (p *plugin) retireBare(ctx context.Context, config *appsv1.DeploymentConfig) (*appsv1.DeploymentConfig, error) {
	controllers := p.kube.CoreV1().ReplicationControllers(p.namespace)
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		rc, err := controllers.Get(ctx, config.Name, metav1.GetOptions{})
		if err != nil || rc.DeletionTimestamp != nil {
			return apierrors.IsNotFound(err), apierror.IgnoreNotFound(err)
		}
		if *rc.Spec.Replicas != config.Spec.Replicas {
			patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *rc.Spec.Replicas)
			if config, err = p.configs(p.namespace).Patch(ctx, rc.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				return false, err
			}
		}
		err = controllers.Delete(ctx, rc.Name, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationOrphan), Preconditions: &metav1.Preconditions{UID: &rc.UID, ResourceVersion: &rc.ResourceVersion},
		})
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return false, apierror.IgnoreNotFound(err)
	})
	return config, err
}

// labelFreePods labels the orphaned pods. It runs after the old controller is gone, so it misses none.
func (p *plugin) labelFreePods(ctx context.Context, config *appsv1.DeploymentConfig, first *revision.Revision) error {
	pods := p.kube.CoreV1().Pods(p.namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: labels.Set(config.Spec.Selector).String()})
	if err != nil {
		return err
	}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Labels:      adoptedLabels(config.Name),
		Annotations: map[string]string{revision.ConfigAnnotation: config.Name, revision.NumberAnnotation: "1", revision.NameAnnotation: first.Name},
	}})
	if err != nil {
		return err
	}
	for _, pod := range list.Items {
		if owner := metav1.GetControllerOfNoCopy(&pod); owner == nil || string(owner.UID) == config.Annotations[adoptingAnnotation] {
			if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); apierror.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
