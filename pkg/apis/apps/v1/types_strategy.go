package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DeploymentStrategy is how new pods take the place of old ones.
type DeploymentStrategy struct {
	// type is Rolling (the default), Recreate or Custom.
	// +optional
	Type DeploymentStrategyType `json:"type,omitempty" protobuf:"bytes,1,opt,name=type,casttype=DeploymentStrategyType"`
	// customParams runs your own image or command in the deployer pod. Custom requires it, and the other types allow it.
	// +optional
	CustomParams *CustomDeploymentStrategyParams `json:"customParams,omitempty" protobuf:"bytes,2,opt,name=customParams"`
	// recreateParams tunes the Recreate strategy. Under Rolling its hooks run only while no revision has completed.
	// +optional
	RecreateParams *RecreateDeploymentStrategyParams `json:"recreateParams,omitempty" protobuf:"bytes,3,opt,name=recreateParams"`
	// rollingParams tunes the Rolling strategy.
	// +optional
	RollingParams *RollingDeploymentStrategyParams `json:"rollingParams,omitempty" protobuf:"bytes,4,opt,name=rollingParams"`
	// resources are the requests and limits of the deployer pod.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitempty" protobuf:"bytes,5,opt,name=resources"`
	// labels are put on deployer and hook pods.
	// +optional
	Labels map[string]string `json:"labels,omitempty" protobuf:"bytes,6,rep,name=labels"`
	// annotations are put on deployer and hook pods.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty" protobuf:"bytes,7,rep,name=annotations"`
	// activeDeadlineSeconds limits a whole rollout, with its hooks and without its pauses. The default is 21600.
	// +optional
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty" protobuf:"varint,8,opt,name=activeDeadlineSeconds"`
}

// DeploymentStrategyType names a strategy.
type DeploymentStrategyType string

const (
	// DeploymentStrategyTypeRolling replaces pods a few at a time.
	DeploymentStrategyTypeRolling DeploymentStrategyType = "Rolling"
	// DeploymentStrategyTypeRecreate stops every old pod before it starts a new one.
	DeploymentStrategyTypeRecreate DeploymentStrategyType = "Recreate"
	// DeploymentStrategyTypeCustom leaves the rollout to the user's own program.
	DeploymentStrategyTypeCustom DeploymentStrategyType = "Custom"
)

// CustomDeploymentStrategyParams describes a program that carries out the rollout. Exit code 0 completes the revision.
type CustomDeploymentStrategyParams struct {
	// image holds the program. The default is the server's deployer image, which has sh and openshift-deploy.
	// +optional
	Image string `json:"image,omitempty" protobuf:"bytes,1,opt,name=image"`
	// environment is added to the deployer's container.
	// +optional
	// +listType=atomic
	Environment []corev1.EnvVar `json:"environment,omitempty" protobuf:"bytes,2,rep,name=environment"`
	// command replaces the image's entrypoint.
	// +optional
	// +listType=atomic
	Command []string `json:"command,omitempty" protobuf:"bytes,3,rep,name=command"`
}

// RecreateDeploymentStrategyParams tunes the Recreate strategy.
type RecreateDeploymentStrategyParams struct {
	// timeoutSeconds is the longest time without progress. Hooks and pauses do not count. The default is 600.
	// +optional
	TimeoutSeconds *int64 `json:"timeoutSeconds,omitempty" protobuf:"varint,1,opt,name=timeoutSeconds"`
	// pre runs while the old pods still serve.
	// +optional
	Pre *LifecycleHook `json:"pre,omitempty" protobuf:"bytes,2,opt,name=pre"`
	// mid runs when the old pods are gone and no new one has started.
	// +optional
	Mid *LifecycleHook `json:"mid,omitempty" protobuf:"bytes,3,opt,name=mid"`
	// post runs once all new pods are available.
	// +optional
	Post *LifecycleHook `json:"post,omitempty" protobuf:"bytes,4,opt,name=post"`
}

// RollingDeploymentStrategyParams tunes the Rolling strategy.
type RollingDeploymentStrategyParams struct {
	// updatePeriodSeconds is the least time between two scale-ups of the new revision. It may be 0. The default is 1.
	// +optional
	UpdatePeriodSeconds *int64 `json:"updatePeriodSeconds,omitempty" protobuf:"varint,1,opt,name=updatePeriodSeconds"`
	// intervalSeconds is accepted and has no effect, because nothing polls.
	// +optional
	IntervalSeconds *int64 `json:"intervalSeconds,omitempty" protobuf:"varint,2,opt,name=intervalSeconds"`
	// timeoutSeconds is the longest time without progress. Hooks and pauses do not count. The default is 600.
	// +optional
	TimeoutSeconds *int64 `json:"timeoutSeconds,omitempty" protobuf:"varint,3,opt,name=timeoutSeconds"`
	// maxUnavailable is how far the available pods may fall below replicas: a count, or a percentage rounded down.
	// The default is 25%, or 0 if only a maxSurge above zero is given.
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty" protobuf:"bytes,4,opt,name=maxUnavailable"`
	// maxSurge is how far the pods asked for may rise above replicas: a count, or a percentage rounded up.
	// The default is 25%, or 0 if only a maxUnavailable above zero is given.
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty" protobuf:"bytes,5,opt,name=maxSurge"`
	// pre runs before the first new pod starts.
	// +optional
	Pre *LifecycleHook `json:"pre,omitempty" protobuf:"bytes,7,opt,name=pre"`
	// post runs once all new pods are available and the old revisions are at zero.
	// +optional
	Post *LifecycleHook `json:"post,omitempty" protobuf:"bytes,8,opt,name=post"`
}

// LifecycleHook is an action at a fixed point of a rollout. It has either execNewPod or tagImages.
type LifecycleHook struct {
	// failurePolicy is Abort, Retry or Ignore.
	FailurePolicy LifecycleHookFailurePolicy `json:"failurePolicy" protobuf:"bytes,1,opt,name=failurePolicy,casttype=LifecycleHookFailurePolicy"`
	// execNewPod runs a command in a pod of its own.
	// +optional
	ExecNewPod *ExecNewPodHook `json:"execNewPod,omitempty" protobuf:"bytes,2,opt,name=execNewPod"`
	// tagImages gives the revision's images further tags.
	// +optional
	// +listType=atomic
	TagImages []TagImageHook `json:"tagImages,omitempty" protobuf:"bytes,3,rep,name=tagImages"`
}

// LifecycleHookFailurePolicy says what a hook's failure means for the rollout.
type LifecycleHookFailurePolicy string

const (
	// LifecycleHookFailurePolicyAbort fails the rollout.
	LifecycleHookFailurePolicyAbort LifecycleHookFailurePolicy = "Abort"
	// LifecycleHookFailurePolicyRetry runs the hook until it succeeds or the rollout's deadline passes.
	LifecycleHookFailurePolicyRetry LifecycleHookFailurePolicy = "Retry"
	// LifecycleHookFailurePolicyIgnore carries on.
	LifecycleHookFailurePolicyIgnore LifecycleHookFailurePolicy = "Ignore"
)

// ExecNewPodHook runs a command in a pod made from the new revision's template.
type ExecNewPodHook struct {
	// command replaces the container's command and args.
	// +listType=atomic
	Command []string `json:"command" protobuf:"bytes,1,rep,name=command"`
	// env is laid over the container's environment.
	// +optional
	// +listType=atomic
	Env []corev1.EnvVar `json:"env,omitempty" protobuf:"bytes,2,rep,name=env"`
	// containerName picks the container to copy. It may be left out if the template has only one.
	// +optional
	ContainerName string `json:"containerName" protobuf:"bytes,3,opt,name=containerName"`
	// volumes names the template's volumes that the hook gets, mounted as in the container.
	// +optional
	// +listType=atomic
	Volumes []string `json:"volumes,omitempty" protobuf:"bytes,4,rep,name=volumes"`
}

// TagImageHook gives a container's image another tag.
type TagImageHook struct {
	// containerName picks the image. It may be left out if the template has only one container.
	// +optional
	ContainerName string `json:"containerName" protobuf:"bytes,1,opt,name=containerName"`
	// to is the ImageStreamTag or DockerImage to write.
	To corev1.ObjectReference `json:"to" protobuf:"bytes,2,opt,name=to"`
}
