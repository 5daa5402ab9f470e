package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// SchedulingGate keeps a pod that must not run twice from being scheduled until its UID is stored on the revision.
// A pod that is deleted before then has never run, so it is safe to create it again.
const SchedulingGate = extension.Prefix + "unrecorded"

// AddGate adds SchedulingGate, unless the pod names its node: the API server refuses a gate on such a pod.
func AddGate(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: SchedulingGate})
	}
}

// HasGate reports whether the pod still has SchedulingGate.
func HasGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: SchedulingGate})
}
