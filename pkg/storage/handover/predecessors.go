package handover

import (
	"context"
	"slices"
	"time"

	kubeappsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	pollInterval       = 500 * time.Millisecond
	revisionAnnotation = "deployment.kubernetes.io/revision"
)

// Predecessors are the Deployment's earlier servers that use another kind of store.
type Predecessors struct {
	// Revision is the Deployment's last revision with such servers, even if they have stopped. It is 0 if there is none.
	Revision int64

	replicaSets []kubeappsv1.ReplicaSet
	pods        []corev1.Pod
}

// Stopped reports whether no predecessor is running or about to start.
func (p Predecessors) Stopped() bool { return len(p.replicaSets)+len(p.pods) == 0 }

// StopPredecessors scales down the servers that use another kind of store, and waits until they are gone. A rolling
// update would keep them until this server is ready, and this server must not be ready while they take writes.
func (i Installation) StopPredecessors(ctx context.Context, own StoreKind) error {
	logged := false
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		found, err := i.Predecessors(ctx, own)
		if err != nil || found.Stopped() {
			return true, err
		}
		if !logged {
			klog.FromContext(ctx).Info("Waiting for the servers that use another store to stop", "pods", len(found.pods))
			logged = true
		}
		// Mark the predecessor's store as current before stopping it, because release 0.1.0 writes no marks itself.
		if serving := slices.IndexFunc(found.pods, isReady); serving >= 0 {
			if err := i.Mark(ctx, Marks{Store: storeOf(&found.pods[serving].Spec)}); err != nil {
				return false, err
			}
		}
		for _, replicaSet := range found.replicaSets {
			_, err := i.Host.AppsV1().ReplicaSets(i.Namespace).Patch(ctx, replicaSet.Name, types.MergePatchType, []byte(`{"spec":{"replicas":0}}`), metav1.PatchOptions{}, "scale")
			if err != nil && !apierrors.IsNotFound(err) {
				return false, err
			}
		}
		return false, nil
	})
}

// Predecessors finds them. It finds none if there is no Deployment, or if the Deployment has since changed to another store.
func (i Installation) Predecessors(ctx context.Context, own StoreKind) (found Predecessors, err error) {
	deployment, err := i.Host.AppsV1().Deployments(i.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || storeOf(&deployment.Spec.Template.Spec) != own {
		return found, apierror.IgnoreNotFound(err)
	}
	selected := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)}
	replicaSets, err := i.Host.AppsV1().ReplicaSets(i.Namespace).List(ctx, selected)
	if err != nil {
		return found, err
	}
	pods, err := i.Host.CoreV1().Pods(i.Namespace).List(ctx, selected)
	if err != nil {
		return found, err
	}
	for _, replicaSet := range replicaSets.Items {
		if storeOf(&replicaSet.Spec.Template.Spec) == own {
			continue
		}
		found.Revision = max(found.Revision, numberIn(replicaSet.Annotations, revisionAnnotation))
		if ptr.Deref(replicaSet.Spec.Replicas, 1) > 0 || replicaSet.Status.ObservedGeneration < replicaSet.Generation {
			found.replicaSets = append(found.replicaSets, replicaSet)
		}
	}
	found.pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || storeOf(&pod.Spec) == own
	})
	return found, nil
}

func isReady(pod corev1.Pod) bool {
	return revision.PodCondition(&pod, corev1.PodReady).Status == corev1.ConditionTrue
}
