package apps

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfig is the internal form of v1.DeploymentConfig.
type DeploymentConfig struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	Spec   DeploymentConfigSpec
	Status DeploymentConfigStatus
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfigList is the internal form of v1.DeploymentConfigList.
type DeploymentConfigList struct {
	metav1.TypeMeta
	metav1.ListMeta

	Items []DeploymentConfig
}

// DeploymentConfigSpec is the internal form of v1.DeploymentConfigSpec.
type DeploymentConfigSpec struct {
	Strategy             DeploymentStrategy
	MinReadySeconds      int32
	Triggers             DeploymentTriggerPolicies
	Replicas             int32
	RevisionHistoryLimit *int32
	Test                 bool
	Paused               bool
	Selector             map[string]string
	Template             *corev1.PodTemplateSpec
}

// DeploymentTriggerPolicies is the internal form of v1.DeploymentTriggerPolicies.
type DeploymentTriggerPolicies []DeploymentTriggerPolicy

// DeploymentTriggerPolicy is the internal form of v1.DeploymentTriggerPolicy.
type DeploymentTriggerPolicy struct {
	Type              DeploymentTriggerType
	ImageChangeParams *DeploymentTriggerImageChangeParams
}

// DeploymentTriggerType is the internal form of v1.DeploymentTriggerType.
type DeploymentTriggerType string

// DeploymentTriggerImageChangeParams is the internal form of v1.DeploymentTriggerImageChangeParams.
type DeploymentTriggerImageChangeParams struct {
	Automatic          bool
	ContainerNames     []string
	From               corev1.ObjectReference
	LastTriggeredImage string
}

// DeploymentStrategy is the internal form of v1.DeploymentStrategy.
type DeploymentStrategy struct {
	Type                  DeploymentStrategyType
	CustomParams          *CustomDeploymentStrategyParams
	RecreateParams        *RecreateDeploymentStrategyParams
	RollingParams         *RollingDeploymentStrategyParams
	Resources             corev1.ResourceRequirements
	Labels                map[string]string
	Annotations           map[string]string
	ActiveDeadlineSeconds *int64
}

// DeploymentStrategyType is the internal form of v1.DeploymentStrategyType.
type DeploymentStrategyType string

// CustomDeploymentStrategyParams is the internal form of v1.CustomDeploymentStrategyParams.
type CustomDeploymentStrategyParams struct {
	Image       string
	Environment []corev1.EnvVar
	Command     []string
}

// RecreateDeploymentStrategyParams is the internal form of v1.RecreateDeploymentStrategyParams.
type RecreateDeploymentStrategyParams struct {
	TimeoutSeconds *int64
	Pre            *LifecycleHook
	Mid            *LifecycleHook
	Post           *LifecycleHook
}

// RollingDeploymentStrategyParams is the internal form of v1.RollingDeploymentStrategyParams.
type RollingDeploymentStrategyParams struct {
	UpdatePeriodSeconds *int64
	IntervalSeconds     *int64
	TimeoutSeconds      *int64
	MaxUnavailable      *intstr.IntOrString
	MaxSurge            *intstr.IntOrString
	Pre                 *LifecycleHook
	Post                *LifecycleHook
}

// LifecycleHook is the internal form of v1.LifecycleHook.
type LifecycleHook struct {
	FailurePolicy LifecycleHookFailurePolicy
	ExecNewPod    *ExecNewPodHook
	TagImages     []TagImageHook
}

// LifecycleHookFailurePolicy is the internal form of v1.LifecycleHookFailurePolicy.
type LifecycleHookFailurePolicy string

// ExecNewPodHook is the internal form of v1.ExecNewPodHook.
type ExecNewPodHook struct {
	Command       []string
	Env           []corev1.EnvVar
	ContainerName string
	Volumes       []string
}

// TagImageHook is the internal form of v1.TagImageHook.
type TagImageHook struct {
	ContainerName string
	To            corev1.ObjectReference
}

// DeploymentConfigStatus is the internal form of v1.DeploymentConfigStatus.
type DeploymentConfigStatus struct {
	LatestVersion       int64
	ObservedGeneration  int64
	Replicas            int32
	UpdatedReplicas     int32
	AvailableReplicas   int32
	UnavailableReplicas int32
	Details             *DeploymentDetails
	Conditions          []DeploymentCondition
	ReadyReplicas       int32
}

// DeploymentDetails is the internal form of v1.DeploymentDetails.
type DeploymentDetails struct {
	Message string
	Causes  []DeploymentCause
}

// DeploymentCause is the internal form of v1.DeploymentCause.
type DeploymentCause struct {
	Type         DeploymentTriggerType
	ImageTrigger *DeploymentCauseImageTrigger
}

// DeploymentCauseImageTrigger is the internal form of v1.DeploymentCauseImageTrigger.
type DeploymentCauseImageTrigger struct {
	From corev1.ObjectReference
}

// DeploymentCondition is the internal form of v1.DeploymentCondition.
type DeploymentCondition struct {
	Type               DeploymentConditionType
	Status             corev1.ConditionStatus
	LastUpdateTime     metav1.Time
	LastTransitionTime metav1.Time
	Reason             string
	Message            string
}

// DeploymentConditionType is the internal form of v1.DeploymentConditionType.
type DeploymentConditionType string

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentRequest is the internal form of v1.DeploymentRequest.
type DeploymentRequest struct {
	metav1.TypeMeta

	Name            string
	Latest          bool
	Force           bool
	ExcludeTriggers []DeploymentTriggerType
	Reason          string
	Revision        int64
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentApproval is the internal form of v1.DeploymentApproval.
type DeploymentApproval struct {
	metav1.TypeMeta

	Name     string
	Revision int64
	Step     int32
	AllSteps bool
	Reason   string
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfigRollback is the internal form of v1.DeploymentConfigRollback.
type DeploymentConfigRollback struct {
	metav1.TypeMeta

	Name               string
	UpdatedAnnotations map[string]string
	Spec               DeploymentConfigRollbackSpec
}

// DeploymentConfigRollbackSpec is the internal form of v1.DeploymentConfigRollbackSpec.
type DeploymentConfigRollbackSpec struct {
	From                   corev1.ObjectReference
	Revision               int64
	IncludeTriggers        bool
	IncludeTemplate        bool
	IncludeReplicationMeta bool
	IncludeStrategy        bool
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentLog is the internal form of v1.DeploymentLog.
type DeploymentLog struct {
	metav1.TypeMeta
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentLogOptions is the internal form of v1.DeploymentLogOptions.
type DeploymentLogOptions struct {
	metav1.TypeMeta

	Container    string
	Follow       bool
	Previous     bool
	SinceSeconds *int64
	SinceTime    *metav1.Time
	Timestamps   bool
	TailLines    *int64
	LimitBytes   *int64
	NoWait       bool
	Version      *int64
	Rollout      bool
}
