package revision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

const (
	// ReadinessGate keeps a revision's pods out of all Services and disruption budgets while a step sets its traffic.
	ReadinessGate corev1.PodConditionType = extension.Prefix + "traffic"
	// EndpointLabel is on the pods that answer for the revision that it names. A Service can select gated pods by it.
	EndpointLabel = extension.Prefix + "endpoint-of"
)

func isOurGate(gate corev1.PodReadinessGate) bool { return gate.ConditionType == ReadinessGate }

// HasReadinessGate reports whether the pod was made from a gated template. Its gate may be open by now.
func HasReadinessGate(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.ReadinessGates, isOurGate)
}

// Gated reports whether the revision's template has the ReadinessGate. The gates of its pods are closed for just as long.
func (r *Revision) Gated() bool {
	return r.Spec.Template != nil && slices.ContainsFunc(r.Spec.Template.Spec.ReadinessGates, isOurGate)
}

// SetGated adds the ReadinessGate to the template, or removes it.
func (r *Revision) SetGated(gated bool) {
	if r.Spec.Template == nil || r.Gated() == gated {
		return
	}
	if spec := &r.Spec.Template.Spec; gated {
		spec.ReadinessGates = append(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: ReadinessGate})
	} else {
		spec.ReadinessGates = slices.DeleteFunc(spec.ReadinessGates, isOurGate)
	}
}

// LabelsNewPods reports whether the revision's template has the EndpointLabel.
func (r *Revision) LabelsNewPods() bool {
	return r.Spec.Template != nil && r.Spec.Template.Labels[EndpointLabel] == r.Name
}

// LabelNewPods says whether pods are created with the EndpointLabel. Such a pod gets requests even while the server is down.
func (r *Revision) LabelNewPods(labelled bool) {
	switch {
	case r.Spec.Template == nil:
	case labelled:
		metav1.SetMetaDataLabel(&r.Spec.Template.ObjectMeta, EndpointLabel, r.Name)
	default:
		delete(r.Spec.Template.Labels, EndpointLabel)
	}
}

// PodHealth is the pod's Ready condition as it would be without the ReadinessGate.
func PodHealth(pod *corev1.Pod) corev1.PodCondition {
	ready := PodCondition(pod, corev1.PodReady)
	if !HasReadinessGate(pod) {
		return ready
	}
	// When a node is lost, the node controller changes only Ready.
	if gate := PodCondition(pod, ReadinessGate); gate.Status == corev1.ConditionTrue && ready.Status != corev1.ConditionTrue && ready.LastTransitionTime.After(gate.LastTransitionTime.Time) {
		return ready
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if other := PodCondition(pod, gate.ConditionType); !isOurGate(gate) && other.Status != corev1.ConditionTrue {
			return other
		}
	}
	return PodCondition(pod, corev1.ContainersReady)
}

// PodHealthy is PodReady, but also true of a pod that only the ReadinessGate holds back.
func PodHealthy(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !PodEnded(pod) && PodHealth(pod).Status == corev1.ConditionTrue
}
