// Package revision reads and writes a ReplicationController as one revision of a config. No other
// package handles its annotations. Users can edit them, so nothing here trusts their values.
package revision

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// Revision is the ReplicationController NAME-N. Its setters change it in place, so Copy one from a cache first.
type Revision struct {
	*corev1.ReplicationController
	// ConfigName and Number come from the name, which nobody can edit.
	ConfigName string
	Number     int64
}

// Name is the name of a config's revision.
func Name(config string, number int64) string {
	return config + "-" + strconv.FormatInt(number, 10)
}

// ParseName undoes Name.
func ParseName(name string) (config string, number int64, ok bool) {
	dash := max(strings.LastIndexByte(name, '-'), 0)
	number, err := strconv.ParseInt(name[min(dash+1, len(name)):], 10, 32)
	if err != nil || number < 1 || Name(name[:dash], number) != name {
		return "", 0, false
	}
	return name[:dash], number, true
}

// From returns the controller as a revision, or nil if its name is not a revision's.
func From(rc *corev1.ReplicationController) *Revision {
	config, number, ok := ParseName(rc.Name)
	if !ok {
		return nil
	}
	return &Revision{ReplicationController: rc, ConfigName: config, Number: number}
}

// Copy returns a revision that may be changed.
func (r *Revision) Copy() *Revision {
	return &Revision{ReplicationController: r.DeepCopy(), ConfigName: r.ConfigName, Number: r.Number}
}

// Labelled reports whether the revision carries the label by which a config of its name claims it.
func (r *Revision) Labelled() bool {
	return r.Labels[ConfigLabel] == r.ConfigName
}

// Phase is how far the rollout has come.
func (r *Revision) Phase() Phase {
	if phase := Phase(r.Annotations[PhaseAnnotation]); phase.Active() || phase.Finished() {
		return phase
	}
	return Unknown
}

// SetPhase records how far the rollout has come.
func (r *Revision) SetPhase(phase Phase) { r.annotate(PhaseAnnotation, string(phase)) }

// Reason is why the rollout started, or later why it was cancelled or failed.
func (r *Revision) Reason() string { return r.Annotations[ReasonAnnotation] }

// SetReason records why the rollout started or ended.
func (r *Revision) SetReason(reason string) { r.annotate(ReasonAnnotation, reason) }

// Cancelled reports whether someone asked to end the rollout.
func (r *Revision) Cancelled() bool {
	return strings.EqualFold(r.Annotations[CancelledAnnotation], "true")
}

// Cancel asks to end the rollout.
func (r *Revision) Cancel(reason string) {
	r.annotate(CancelledAnnotation, "true")
	r.SetReason(reason)
}

// Uncancel withdraws a cancellation, and gives the revision its first reason back.
func (r *Revision) Uncancel() {
	delete(r.Annotations, CancelledAnnotation)
	delete(r.Annotations, ReasonAnnotation)
	if cause := r.Cause(); cause != "" {
		r.SetReason(cause)
	}
}

// Ignored reports whether the user has asked the controllers not to roll this revision out.
func (r *Revision) Ignored() bool {
	_, ignored := r.Annotations[IgnoreAnnotation]
	return ignored
}

// Executor is who was chosen, when the revision was created, to roll it out.
func (r *Revision) Executor() extension.Executor {
	if r.Annotations[extension.ExecutorAnnotation] == string(extension.Pod) {
		return extension.Pod
	}
	return extension.Controller
}

// SetExecutor makes that choice.
func (r *Revision) SetExecutor(executor extension.Executor) {
	r.annotate(extension.ExecutorAnnotation, string(executor))
}

// Size is the number of pods asked for.
func (r *Revision) Size() int { return int(ptr.Deref(r.Spec.Replicas, 0)) }

// SetSize asks for a number of pods.
func (r *Revision) SetSize(size int) { r.Spec.Replicas = new(int32(min(size, math.MaxInt32))) }

// StopTrackingFields has the next update clear the revision's managed fields. The host then keeps none until someone
// applies to it, which spares it that work on every later write, the replication manager's included.
func (r *Revision) StopTrackingFields() { r.ManagedFields = []metav1.ManagedFieldsEntry{{}} }

// Idle reports whether the revision is finished, has no pods and asks for none.
func (r *Revision) Idle() bool {
	return !r.Phase().Active() && r.Size() == 0 && r.Status.Replicas == 0
}

// Desired is the size that the rollout last aimed at, or -1 if none is recorded.
func (r *Revision) Desired() int {
	desired, err := strconv.Atoi(r.Annotations[DesiredReplicasAnnotation])
	if err != nil {
		return -1
	}
	return desired
}

// SetDesired records the size that the rollout aims at.
func (r *Revision) SetDesired(size int) { r.annotate(DesiredReplicasAnnotation, strconv.Itoa(size)) }

// MarkComplete ends the rollout as a success at this size.
func (r *Revision) MarkComplete(size int) {
	r.SetPhase(Complete)
	delete(r.Annotations, DesiredReplicasAnnotation)
	r.annotate(ReplicasAnnotation, strconv.Itoa(size))
}

// ReplicaFailure returns the condition that says why the cluster refuses the revision's pods, or nil.
func (r *Revision) ReplicaFailure() *corev1.ReplicationControllerCondition {
	for _, condition := range r.Status.Conditions {
		if condition.Type == corev1.ReplicationControllerReplicaFailure && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}

// Damage says which annotation that the controllers need cannot be read, or returns nil.
func (r *Revision) Damage() error {
	if r.Phase() == Unknown {
		return r.damaged(PhaseAnnotation, errors.New("it must be New, Pending, Running, Complete or Failed"))
	}
	if _, err := r.SharedConfig(); err != nil {
		return err
	}
	// Revisions that OpenShift made have no state, and a New one gets a fresh one.
	if _, has := r.Annotations[StateAnnotation]; !has || r.Phase() == New {
		return nil
	}
	_, err := r.State()
	return err
}

func (r *Revision) damaged(key string, cause error) error {
	return fmt.Errorf("the annotation %s of %s cannot be read: %w", key, r.Name, cause)
}

func (r *Revision) annotate(key, value string) {
	metav1.SetMetaDataAnnotation(&r.ObjectMeta, key, value)
}
