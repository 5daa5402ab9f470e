package installation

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
)

const pollInterval = 500 * time.Millisecond

// predecessors are the Deployment's earlier servers that use another kind of store.
type predecessors struct {
	replicaSets []kubeappsv1.ReplicaSet
	pods        []corev1.Pod
}

func (p predecessors) none() bool { return len(p.replicaSets)+len(p.pods) == 0 }

// HasPredecessors reports whether a server with another kind of store runs, or is about to.
func (i Installation) HasPredecessors(ctx context.Context, own StoreKind) (bool, error) {
	found, err := i.predecessors(ctx, own)
	return !found.none(), err
}

// StopPredecessors returns once no server with another kind of store is left. A rolling update would keep them until
// this one is ready, and this one must not be ready while they take writes.
func (i Installation) StopPredecessors(ctx context.Context, own StoreKind) error {
	logged := false
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		found, err := i.predecessors(ctx, own)
		if err != nil || found.none() {
			return true, err
		}
		if !logged {
			klog.FromContext(ctx).Info("Waiting for the servers that use another store to stop", "pods", len(found.pods))
			logged = true
		}
		// The first release marks nothing itself, and once it has stopped nothing shows that its store is the current one.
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

// predecessors finds none for a server that the chart did not install, or whose own template has been replaced.
func (i Installation) predecessors(ctx context.Context, own StoreKind) (found predecessors, err error) {
	deployment, err := i.Host.AppsV1().Deployments(i.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return found, nil
	}
	if err != nil || storeOf(&deployment.Spec.Template.Spec) != own {
		return found, err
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
	found.replicaSets = slices.DeleteFunc(replicaSets.Items, func(r kubeappsv1.ReplicaSet) bool {
		idle := ptr.Deref(r.Spec.Replicas, 1) == 0 && r.Status.ObservedGeneration >= r.Generation
		return idle || storeOf(&r.Spec.Template.Spec) == own
	})
	found.pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || storeOf(&pod.Spec) == own
	})
	return found, nil
}

func isReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
