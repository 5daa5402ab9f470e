package handover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	kubeappsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
)

const (
	// CopyCommand is the subcommand that the copy pod runs, with the server's own flags.
	CopyCommand = "copy-volume"
	copyPodName = "dc-apiserver-copy"

	// The chart's names for the server's container, and for the volume at its data folder.
	serverContainer = "apiserver"
	dataVolume      = "data"
)

// HasClaim reports whether the embedded etcd's PersistentVolumeClaim exists and can be mounted.
func (i Installation) HasClaim(ctx context.Context) (bool, error) {
	claim, err := i.Host.CoreV1().PersistentVolumeClaims(i.Namespace).Get(ctx, name, metav1.GetOptions{})
	return err == nil && claim.DeletionTimestamp == nil && claim.Status.Phase == corev1.ClaimBound, apierror.IgnoreNotFound(err)
}

// RunCopyPod runs CopyCommand in a pod that mounts the claim, and returns once it has succeeded.
// Call RemoveCopyPod first. A pod that fails stays, for its log.
func (i Installation) RunCopyPod(ctx context.Context) error {
	deployment, err := i.Host.AppsV1().Deployments(i.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	pod, err := copyPod(deployment)
	if err != nil {
		return err
	}
	pods := i.Host.CoreV1().Pods(i.Namespace)
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Waiting for a pod to copy the configs from the claim", "pod", klog.KObj(pod), "claim", name)
	err = wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, copyPodName, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		return copyOutcome(pod)
	})
	if err != nil {
		return err
	}
	return i.RemoveCopyPod(ctx)
}

// RemoveCopyPod deletes the copy pod, which a killed replica may have left running, and waits until it is gone.
func (i Installation) RemoveCopyPod(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, pollInterval/2, true, func(ctx context.Context) (bool, error) {
		err := i.Host.CoreV1().Pods(i.Namespace).Delete(ctx, copyPodName, metav1.DeleteOptions{})
		return apierrors.IsNotFound(err), apierror.IgnoreNotFound(err)
	})
}

// copyOutcome reads the container's state and not only the pod's phase, because an injected sidecar keeps the pod running.
func copyOutcome(pod *corev1.Pod) (done bool, err error) {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; status.Name == serverContainer && ended != nil {
			if ended.ExitCode == 0 {
				return true, nil
			}
			return false, fmt.Errorf("the pod %s exited with code %d (%s): %s", pod.Name, ended.ExitCode, ended.Reason, strings.TrimSpace(ended.Message))
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return false, fmt.Errorf("the pod %s failed: %s", pod.Name, pod.Status.Message)
	}
	return false, nil
}

// copyPod builds the pod from the server's own template, so it has the same image, flags, keys, permissions and placement.
func copyPod(deployment *kubeappsv1.Deployment) (*corev1.Pod, error) {
	template := deployment.Spec.Template.DeepCopy()
	spec := &template.Spec
	server := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == serverContainer })
	data := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == dataVolume })
	if server < 0 || data < 0 {
		return nil, fmt.Errorf("the Deployment %s lacks the chart's container %q or its volume %q", name, serverContainer, dataVolume)
	}
	spec.Volumes[data].VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	spec.RestartPolicy, spec.TopologySpreadConstraints = corev1.RestartPolicyNever, nil
	container := &spec.Containers[server]
	container.Args = append([]string{CopyCommand}, container.Args...)
	container.Ports, container.StartupProbe, container.ReadinessProbe, container.LivenessProbe = nil, nil, nil, nil
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: deployment.Namespace, Name: copyPodName, Annotations: template.Annotations,
			// With the server's labels, the Service and the ReplicaSets would take it for a replica.
			Labels:          map[string]string{"app.kubernetes.io/name": copyPodName},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: deployment.Name, UID: deployment.UID}},
		},
		Spec: *spec,
	}, nil
}
