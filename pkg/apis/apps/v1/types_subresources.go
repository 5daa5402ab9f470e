package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentRequest asks to start, cancel or retry a rollout, depending on the subresource it is posted to.
type DeploymentRequest struct {
	metav1.TypeMeta `json:",inline"`

	// name is the config's name, the same as in the URL.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// latest looks up the tags of the image triggers first.
	// +optional
	Latest bool `json:"latest" protobuf:"varint,2,opt,name=latest"`
	// force starts a rollout even if no trigger has anything new.
	// +optional
	Force bool `json:"force" protobuf:"varint,3,opt,name=force"`
	// excludeTriggers lists the types of trigger that latest leaves alone.
	// +optional
	// +listType=atomic
	ExcludeTriggers []DeploymentTriggerType `json:"excludeTriggers,omitempty" protobuf:"bytes,4,rep,name=excludeTriggers,casttype=DeploymentTriggerType"`
	// reason says why a rollout is cancelled, for the config's history.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,100,opt,name=reason"`
	// revision, if set, has cancel and retry refused unless it is the number of the revision that they would act on.
	// +optional
	Revision int64 `json:"revision,omitempty" protobuf:"varint,101,opt,name=revision"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentApproval approves or rejects a rollout that waits for a person, depending on the subresource it is posted to.
type DeploymentApproval struct {
	metav1.TypeMeta `json:",inline"`

	// name is the config's name, the same as in the URL.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// revision is the number of the revision that is approved. Any but the latest is refused.
	Revision int64 `json:"revision" protobuf:"varint,2,opt,name=revision"`
	// step is the step that is approved, counted from 1. If it is set, the approval is refused at any other.
	// +optional
	Step int32 `json:"step,omitempty" protobuf:"varint,3,opt,name=step"`
	// allSteps skips all remaining steps, with their waits and checks.
	// +optional
	AllSteps bool `json:"allSteps,omitempty" protobuf:"varint,4,opt,name=allSteps"`
	// reason says why, for the config's history.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,5,opt,name=reason"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfigRollback asks for the config as it would be with parts of an earlier revision.
// Nothing is stored: updating the config with the answer starts the rollout.
type DeploymentConfigRollback struct {
	metav1.TypeMeta `json:",inline"`

	// name is the config's name, the same as in the URL.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// updatedAnnotations are merged into the config's annotations.
	// +optional
	UpdatedAnnotations map[string]string `json:"updatedAnnotations,omitempty" protobuf:"bytes,2,rep,name=updatedAnnotations"`
	// spec picks the revision and its parts.
	Spec DeploymentConfigRollbackSpec `json:"spec" protobuf:"bytes,3,opt,name=spec"`
}

// DeploymentConfigRollbackSpec picks an earlier revision and the parts to take from it.
type DeploymentConfigRollbackSpec struct {
	// from is accepted and has no effect. Use revision.
	// +optional
	From corev1.ObjectReference `json:"from" protobuf:"bytes,1,opt,name=from"`
	// revision is the number to return to. 0 means the newest complete one before the latest that is not withdrawn.
	// +optional
	Revision int64 `json:"revision,omitempty" protobuf:"varint,2,opt,name=revision"`
	// includeTriggers takes its triggers.
	// +optional
	IncludeTriggers bool `json:"includeTriggers" protobuf:"varint,3,opt,name=includeTriggers"`
	// includeTemplate takes its pod template.
	// +optional
	IncludeTemplate bool `json:"includeTemplate" protobuf:"varint,4,opt,name=includeTemplate"`
	// includeReplicationMeta takes its replicas and selector.
	// +optional
	IncludeReplicationMeta bool `json:"includeReplicationMeta" protobuf:"varint,5,opt,name=includeReplicationMeta"`
	// includeStrategy takes its strategy.
	// +optional
	IncludeStrategy bool `json:"includeStrategy" protobuf:"varint,6,opt,name=includeStrategy"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentLog is the kind of the log subresource, which answers with plain text.
type DeploymentLog struct {
	metav1.TypeMeta `json:",inline"`
}

// +k8s:conversion-gen:explicit-from=net/url.Values
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentLogOptions are the query parameters of the log subresource.
type DeploymentLogOptions struct {
	metav1.TypeMeta `json:",inline"`

	// container picks a container of the application's pod.
	// +optional
	Container string `json:"container,omitempty" protobuf:"bytes,1,opt,name=container"`
	// follow keeps the answer open for new lines.
	// +optional
	Follow bool `json:"follow,omitempty" protobuf:"varint,2,opt,name=follow"`
	// previous picks the revision before the latest, or before version.
	// +optional
	Previous bool `json:"previous,omitempty" protobuf:"varint,3,opt,name=previous"`
	// sinceSeconds leaves out lines older than this many seconds.
	// +optional
	SinceSeconds *int64 `json:"sinceSeconds,omitempty" protobuf:"varint,4,opt,name=sinceSeconds"`
	// sinceTime leaves out lines from before this time. It cannot be combined with sinceSeconds.
	// +optional
	SinceTime *metav1.Time `json:"sinceTime,omitempty" protobuf:"bytes,5,opt,name=sinceTime"`
	// timestamps starts each line with its time.
	// +optional
	Timestamps bool `json:"timestamps,omitempty" protobuf:"varint,6,opt,name=timestamps"`
	// tailLines starts this many lines before the end.
	// +optional
	TailLines *int64 `json:"tailLines,omitempty" protobuf:"varint,7,opt,name=tailLines"`
	// limitBytes ends the answer after this many bytes.
	// +optional
	LimitBytes *int64 `json:"limitBytes,omitempty" protobuf:"varint,8,opt,name=limitBytes"`
	// nowait answers at once, with no lines, if the rollout has not started.
	// +optional
	NoWait bool `json:"nowait,omitempty" protobuf:"varint,9,opt,name=nowait"`
	// version picks a revision. The default is the latest.
	// +optional
	Version *int64 `json:"version,omitempty" protobuf:"varint,10,opt,name=version"`
	// rollout asks for the rollout's log, with the output of its hooks, even if the revision is complete.
	// +optional
	Rollout bool `json:"rollout,omitempty" protobuf:"varint,100,opt,name=rollout"`
}
