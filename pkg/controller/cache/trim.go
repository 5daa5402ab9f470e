package cache

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/intern"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Shrink returns the form in which the cache stores an object. It is the informers' transform, so it sees every state of the object.
// It overwrites the object's fields, but changes nothing that they point to.
//
// Managed fields are always dropped. An update without them leaves the stored ones as they are.
// A config also loses kubectl's last-applied annotation, so a cached one must not be written back whole.
func (c *Cache) Shrink(kind Kind, object runtime.Object) (runtime.Object, error) {
	switch object := object.(type) {
	case *appsv1.DeploymentConfig:
		c.noteOrphaning(object)
		object.ManagedFields, object.Annotations = nil, maps.Clone(object.Annotations)
		delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
		object.Spec.Template = intern.Template(object.Spec.Template)
	case *corev1.ReplicationController:
		trimRC(object)
		if r := revision.From(object); r != nil && !r.Phase().Active() {
			return pack(object)
		}
	case *corev1.Pod:
		if kind == Helper {
			c.noteStopping(object)
			trimHelper(object)
		} else {
			trimPod(object)
		}
	case *corev1.Service:
		*object = corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion, OwnerReferences: object.OwnerReferences},
			Spec:       corev1.ServiceSpec{Selector: object.Spec.Selector, PublishNotReadyAddresses: object.Spec.PublishNotReadyAddresses},
		}
	case *corev1.Event:
		trimWarning(object)
	}
	return object, nil
}

// trimRC keeps only the key of a ReplicationController whose name cannot be a revision's.
func trimRC(rc *corev1.ReplicationController) {
	if rc.ManagedFields = nil; revision.From(rc) == nil {
		*rc = corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Namespace: rc.Namespace, Name: rc.Name, ResourceVersion: rc.ResourceVersion}}
	}
}

// trimPod keeps what says where a pod runs, whether it is available, why not, whether it has restarted, and how it is steered.
func trimPod(pod *corev1.Pod) {
	endpointOf := pod.Labels[revision.EndpointLabel]
	pod.ManagedFields, pod.Labels, pod.Annotations = nil, nil, nil
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, HostNetwork: pod.Spec.HostNetwork, SchedulingGates: pod.Spec.SchedulingGates, ReadinessGates: pod.Spec.ReadinessGates}
	if endpointOf != "" {
		pod.Labels = map[string]string{revision.EndpointLabel: endpointOf}
	}
	if !revision.PodReady(pod) {
		return
	}
	conditions := pod.Status.Conditions
	if !revision.HasReadinessGate(pod) {
		conditions = []corev1.PodCondition{revision.PodCondition(pod, corev1.PodReady)}
	}
	pod.Status = corev1.PodStatus{
		Phase: pod.Status.Phase, PodIP: pod.Status.PodIP, Conditions: conditions,
		InitContainerStatuses: restarted(pod.Status.InitContainerStatuses), ContainerStatuses: restarted(pod.Status.ContainerStatuses),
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
