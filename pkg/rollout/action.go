package rollout

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Action is one write or read for the executor to carry out.
type Action interface{ isAction() }

// UpdateRevision stores a revision. It fails if the revision has changed since the planner saw it.
// If the cluster refuses, the executor notes why on the revision that is rolling out.
type UpdateRevision struct{ Revision *revision.Revision }

// ConfirmRevision fails with a conflict if the revision has changed since the planner saw it. It stores nothing.
type ConfirmRevision struct{ Revision *revision.Revision }

// CreatePod creates a deployer or hook pod. If the cluster refuses, the executor notes why on Revision.
type CreatePod struct {
	Pod      *corev1.Pod
	Revision *revision.Revision
}

// ProvideDeployerAccount makes sure that the namespace has the service account of deployer pods.
type ProvideDeployerAccount struct{ Revision *revision.Revision }

// UngatePod removes the scheduling gate from the pod with this UID.
type UngatePod struct{ Pod *corev1.Pod }

// DeletePod deletes the pod with this UID. Force does not wait for its node.
type DeletePod struct {
	Pod   *corev1.Pod
	Force bool
}

// StopPod sets the pod's activeDeadlineSeconds, so that the kubelet stops it and keeps its logs.
type StopPod struct {
	Pod             *corev1.Pod
	DeadlineSeconds int64
}

// ConfirmPodGone fails if a live read finds the pod that the cache lacks.
type ConfirmPodGone struct {
	Name string
	UID  types.UID
}

// PauseConfig sets spec.paused. It fails if the config has changed since the planner saw it.
type PauseConfig struct{}

// Event tells the config's users what happened.
type Event struct{ Type, Reason, Message string }

func (UpdateRevision) isAction()         {}
func (ConfirmRevision) isAction()        {}
func (CreatePod) isAction()              {}
func (ProvideDeployerAccount) isAction() {}
func (UngatePod) isAction()              {}
func (StopPod) isAction()                {}
func (DeletePod) isAction()              {}
func (ConfirmPodGone) isAction()         {}
func (PauseConfig) isAction()            {}
func (Event) isAction()                  {}
