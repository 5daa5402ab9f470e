package rollout

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// HoldGate keeps a pod that must not run twice from being scheduled until its UID is stored on the revision.
// One that vanishes before then has never run, and is safe to create again. One that vanishes later is known.
const HoldGate = extension.Prefix + "unrecorded"

// addHoldGate leaves alone a pod that names its node, which no gate can stop.
func addHoldGate(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: HoldGate})
	}
}

func hasHoldGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: HoldGate})
}

// releasePod lets the pod run, if it is the one that the stored state names.
func (d *draft) releasePod(pod *corev1.Pod, stored types.UID) {
	if pod.UID == stored && hasHoldGate(pod) && pod.DeletionTimestamp == nil {
		d.add(ReleasePod{pod})
	}
}
