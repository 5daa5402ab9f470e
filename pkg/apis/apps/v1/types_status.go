package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeploymentConfigStatus is what the controllers last saw.
type DeploymentConfigStatus struct {
	// latestVersion is the number of the newest revision. Raising it by one starts a rollout.
	// +optional
	LatestVersion int64 `json:"latestVersion" protobuf:"varint,1,opt,name=latestVersion"`
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration" protobuf:"varint,2,opt,name=observedGeneration"`
	// replicas counts the pods of all revisions.
	// +optional
	Replicas int32 `json:"replicas" protobuf:"varint,3,opt,name=replicas"`
	// updatedReplicas counts the pods of the latest revision.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas" protobuf:"varint,4,opt,name=updatedReplicas"`
	// availableReplicas counts the pods that have been ready for minReadySeconds.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas" protobuf:"varint,5,opt,name=availableReplicas"`
	// unavailableReplicas counts the pods that are asked for and not available.
	// +optional
	UnavailableReplicas int32 `json:"unavailableReplicas" protobuf:"varint,6,opt,name=unavailableReplicas"`
	// details says why the latest rollout started.
	// +optional
	Details *DeploymentDetails `json:"details,omitempty" protobuf:"bytes,7,opt,name=details"`
	// conditions report availability, the latest rollout's outcome and what it waits for.
	// +optional
	// +patchMergeKey=type
	// +patchStrategy=merge
	// +listType=map
	// +listMapKey=type
	Conditions []DeploymentCondition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type" protobuf:"bytes,8,rep,name=conditions"`
	// readyReplicas counts the pods that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty" protobuf:"varint,9,opt,name=readyReplicas"`
}

// DeploymentDetails says why a rollout started.
type DeploymentDetails struct {
	// message is the cause in words.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,1,opt,name=message"`
	// causes lists the triggers that fired.
	// +listType=atomic
	Causes []DeploymentCause `json:"causes" protobuf:"bytes,2,rep,name=causes"`
}

// DeploymentCause is one trigger that fired.
type DeploymentCause struct {
	// type is Manual, ConfigChange or ImageChange.
	Type DeploymentTriggerType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=DeploymentTriggerType"`
	// imageTrigger names the image behind an ImageChange.
	// +optional
	ImageTrigger *DeploymentCauseImageTrigger `json:"imageTrigger,omitempty" protobuf:"bytes,2,opt,name=imageTrigger"`
}

// DeploymentCauseImageTrigger names the image that started a rollout.
type DeploymentCauseImageTrigger struct {
	// from refers to that image.
	From corev1.ObjectReference `json:"from" protobuf:"bytes,1,opt,name=from"`
}

// DeploymentCondition is one aspect of a config's state.
type DeploymentCondition struct {
	// type names the aspect, such as Available or Progressing.
	Type DeploymentConditionType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=DeploymentConditionType"`
	// status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status" protobuf:"bytes,2,opt,name=status,casttype=k8s.io/api/core/v1.ConditionStatus"`
	// lastUpdateTime is when the status, reason or message last changed.
	// +optional
	LastUpdateTime metav1.Time `json:"lastUpdateTime,omitempty" protobuf:"bytes,6,opt,name=lastUpdateTime"`
	// lastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty" protobuf:"bytes,3,opt,name=lastTransitionTime"`
	// reason is the cause as one word, for programs.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,4,opt,name=reason"`
	// message is the cause as a sentence, for people.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,5,opt,name=message"`
}

// DeploymentConditionType names a condition.
type DeploymentConditionType string

const (
	// DeploymentAvailable is True while enough pods are available.
	DeploymentAvailable DeploymentConditionType = "Available"
	// DeploymentProgressing reports the latest rollout.
	DeploymentProgressing DeploymentConditionType = "Progressing"
	// DeploymentReplicaFailure is present while the cluster refuses to create or delete a pod.
	DeploymentReplicaFailure DeploymentConditionType = "ReplicaFailure"
	// DeploymentReconciling is True while the pods are on their way to the spec. Helm and Flux wait on it.
	DeploymentReconciling DeploymentConditionType = "Reconciling"
	// DeploymentStalled is True when the spec will not be reached without help. Helm and Flux fail on it.
	DeploymentStalled DeploymentConditionType = "Stalled"
	// DeploymentRevisionDamaged is present while an annotation on a revision cannot be read.
	DeploymentRevisionDamaged DeploymentConditionType = "RevisionDamaged"
	// DeploymentConfigurationLost is present while a revision that has pods lacks its copy of a ConfigMap or Secret.
	DeploymentConfigurationLost DeploymentConditionType = "ConfigurationLost"
	// DeploymentConfigurationOutdated is present while a reloaded ConfigMap or Secret has changed, and the serving revision is not being replaced promptly.
	DeploymentConfigurationOutdated DeploymentConditionType = "ConfigurationOutdated"
	// DeploymentServiceUnreachable is present while the config's Service selects none of its ready pods.
	DeploymentServiceUnreachable DeploymentConditionType = "ServiceUnreachable"
	// DeploymentTrafficNotSteered is present while a Service or route does not follow the release plan, or cannot be handed back.
	DeploymentTrafficNotSteered DeploymentConditionType = "TrafficNotSteered"
	// DeploymentImagesResolved is whether the registries answered for every automatic image trigger when last asked.
	DeploymentImagesResolved DeploymentConditionType = "ImagesResolved"
	// DeploymentTriggersSuspended is present while an image trigger is manual because of an undo.
	DeploymentTriggersSuspended DeploymentConditionType = "TriggersSuspended"
	// DeploymentImageHeldBack is present while the tag of such a trigger points to a new image.
	DeploymentImageHeldBack DeploymentConditionType = "ImageHeldBack"
	// DeploymentTriggerRefused is present while admission refuses the update with which a trigger would start a rollout.
	DeploymentTriggerRefused DeploymentConditionType = "TriggerRefused"
)

// Reasons of the Progressing condition. oc rollout status depends on them.
const (
	ReasonRevisionCreated     = "NewReplicationControllerCreated"
	ReasonRevisionUpdated     = "ReplicationControllerUpdated"
	ReasonRevisionAvailable   = "NewReplicationControllerAvailable"
	ReasonRevisionCreateError = "ReplicationControllerCreateError"
	ReasonRolloutFailed       = "ProgressDeadlineExceeded"
	ReasonRolloutCancelled    = "RolloutCancelled"
	ReasonPaused              = "DeploymentConfigPaused"
	ReasonResumed             = "DeploymentConfigResumed"
	ReasonWaitingForImage     = "WaitingForImage"
	ReasonWaitingForRevisions = "WaitingForRevisions"
)

// ReasonAwaitingApproval is the reason of Reconciling while a rollout waits for an approval.
const ReasonAwaitingApproval = "AwaitingApproval"

// The reasons of Reconciling while a ReleasePolicy holds a rollout.
const (
	// ReasonFrozen says that the rollout waits for the end of a freeze.
	ReasonFrozen = "Frozen"
	// ReasonBlockedByPolicy says that a policy is invalid, or cannot be applied to the config.
	ReasonBlockedByPolicy = "BlockedByPolicy"
)
