package cache

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// transform turns what an informer receives into what it keeps.
type transform[T runtime.Object] func(T) (runtime.Object, error)

func inPlace[T runtime.Object](trim func(T)) transform[T] {
	return func(object T) (runtime.Object, error) {
		trim(object)
		return object, nil
	}
}

// An update without managed fields leaves the stored ones as they are, so configs and revisions can be written back.

func trimConfig(config *appsv1.DeploymentConfig) { config.ManagedFields = nil }

// trimController keeps only the key of a ReplicationController whose name cannot be a revision's.
func trimController(rc *corev1.ReplicationController) {
	if rc.ManagedFields = nil; revision.From(rc) == nil {
		*rc = corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Namespace: rc.Namespace, Name: rc.Name, ResourceVersion: rc.ResourceVersion}}
	}
}

// trimPod keeps what says where a pod runs, whether it is available, why not, and whether it has restarted.
func trimPod(pod *corev1.Pod) {
	pod.ManagedFields, pod.Labels, pod.Annotations, pod.Spec = nil, nil, nil, corev1.PodSpec{NodeName: pod.Spec.NodeName, SchedulingGates: pod.Spec.SchedulingGates}
	if revision.PodReady(pod) {
		pod.Status = corev1.PodStatus{
			Phase: pod.Status.Phase, PodIP: pod.Status.PodIP, Conditions: []corev1.PodCondition{revision.PodCondition(pod, corev1.PodReady)},
			InitContainerStatuses: restarted(pod.Status.InitContainerStatuses), ContainerStatuses: restarted(pod.Status.ContainerStatuses),
		}
	}
}

func restarted(statuses []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, status := range statuses {
		if status.RestartCount > 0 {
			kept = append(kept, status)
		}
	}
	return kept
}

func trimHelper(pod *corev1.Pod) {
	pod.ManagedFields, pod.Spec = nil, corev1.PodSpec{
		ActiveDeadlineSeconds: pod.Spec.ActiveDeadlineSeconds, SchedulingGates: pod.Spec.SchedulingGates, RestartPolicy: pod.Spec.RestartPolicy,
	}
}

func trimWarning(event *corev1.Event) {
	*event = corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, ResourceVersion: event.ResourceVersion},
		InvolvedObject: event.InvolvedObject, Message: revision.OneLine(event.Message), LastTimestamp: event.LastTimestamp,
	}
}
