package v1

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +genclient:method=Instantiate,verb=create,subresource=instantiate,input=DeploymentRequest
// +genclient:method=Rollback,verb=create,subresource=rollback,input=DeploymentConfigRollback
// +genclient:method=Cancel,verb=create,subresource=cancel,input=DeploymentRequest
// +genclient:method=Retry,verb=create,subresource=retry,input=DeploymentRequest
// +genclient:method=GetScale,verb=get,subresource=scale,result=k8s.io/api/autoscaling/v1.Scale
// +genclient:method=UpdateScale,verb=update,subresource=scale,input=k8s.io/api/autoscaling/v1.Scale,result=k8s.io/api/autoscaling/v1.Scale
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfig keeps a set of pods running and replaces them, one numbered revision at a time,
// when a trigger fires or a rollout is requested. Each revision is a ReplicationController. If a
// rollout fails, the last revision that completed serves again.
type DeploymentConfig struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata. The name may have up to 58 characters.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// spec says what should run and how changes reach it.
	Spec DeploymentConfigSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// status is what the controllers last saw.
	// +optional
	Status DeploymentConfigStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// DeploymentConfigList is a page of DeploymentConfigs.
type DeploymentConfigList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// items are the configs on this page.
	Items []DeploymentConfig `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// DeploymentConfigSpec says what should run and how changes reach it.
type DeploymentConfigSpec struct {
	// strategy is how new pods take the place of old ones.
	// +optional
	Strategy DeploymentStrategy `json:"strategy" protobuf:"bytes,1,opt,name=strategy"`
	// minReadySeconds is how long a pod must stay ready before it counts as available.
	// It must be less than the strategy's timeoutSeconds.
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty" protobuf:"varint,9,opt,name=minReadySeconds"`
	// triggers start rollouts. Left out, it means one ConfigChange trigger.
	// With an empty list, rollouts start only on request.
	// +optional
	// +listType=atomic
	Triggers DeploymentTriggerPolicies `json:"triggers" protobuf:"bytes,2,rep,name=triggers"`
	// replicas is the number of pods wanted. Left out, it is 0.
	// +optional
	Replicas int32 `json:"replicas" protobuf:"varint,3,opt,name=replicas"`
	// revisionHistoryLimit is how many revisions older than the serving one are kept. The default is 10.
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty" protobuf:"varint,4,opt,name=revisionHistoryLimit"`
	// test runs pods only while a rollout lasts: each revision is scaled to zero once its outcome is known.
	// +optional
	Test bool `json:"test" protobuf:"varint,5,opt,name=test"`
	// paused keeps rollouts from starting and holds a running one, its clock included. Scaling still works.
	// +optional
	Paused bool `json:"paused,omitempty" protobuf:"varint,6,opt,name=paused"`
	// selector lists the labels that the pods must carry. The default is the template's labels.
	// +optional
	Selector map[string]string `json:"selector,omitempty" protobuf:"bytes,7,rep,name=selector"`
	// template describes the pods. It is required.
	Template *corev1.PodTemplateSpec `json:"template,omitempty" protobuf:"bytes,8,opt,name=template"`
}

// DeploymentTriggerPolicies is a list of triggers in which absent and empty stay distinct.
// +protobuf.nullable=true
// +protobuf.options.(gogoproto.goproto_stringer)=false
type DeploymentTriggerPolicies []DeploymentTriggerPolicy

// String stands in for the method that the protobuf generator cannot write for a slice type.
func (t DeploymentTriggerPolicies) String() string {
	return fmt.Sprint([]DeploymentTriggerPolicy(t))
}

// DeploymentTriggerPolicy is one reason for which rollouts start by themselves.
type DeploymentTriggerPolicy struct {
	// type is ConfigChange or ImageChange.
	Type DeploymentTriggerType `json:"type,omitempty" protobuf:"bytes,1,opt,name=type,casttype=DeploymentTriggerType"`
	// imageChangeParams says which image an ImageChange trigger follows.
	// +optional
	ImageChangeParams *DeploymentTriggerImageChangeParams `json:"imageChangeParams,omitempty" protobuf:"bytes,2,opt,name=imageChangeParams"`
}

// DeploymentTriggerType names a kind of trigger, and so the cause of a rollout.
type DeploymentTriggerType string

const (
	// DeploymentTriggerManual is the cause of a rollout that someone requested.
	DeploymentTriggerManual DeploymentTriggerType = "Manual"
	// DeploymentTriggerOnConfigChange fires when the pod template changes.
	DeploymentTriggerOnConfigChange DeploymentTriggerType = "ConfigChange"
	// DeploymentTriggerOnImageChange fires when a tag points to another image.
	DeploymentTriggerOnImageChange DeploymentTriggerType = "ImageChange"
)

// DeploymentTriggerImageChangeParams ties containers to an image tag.
type DeploymentTriggerImageChangeParams struct {
	// automatic rolls out each new image by itself. Without it the tag is looked up only when a rollout is requested.
	// +optional
	Automatic bool `json:"automatic,omitempty" protobuf:"varint,1,opt,name=automatic"`
	// containerNames are the containers and init containers that run the image.
	// +listType=atomic
	ContainerNames []string `json:"containerNames,omitempty" protobuf:"bytes,2,rep,name=containerNames"`
	// from is the tag to follow: an ImageStreamTag NAME:TAG, by default in the config's namespace,
	// or a DockerImage with a full registry reference.
	From corev1.ObjectReference `json:"from" protobuf:"bytes,3,opt,name=from"`
	// lastTriggeredImage is the image that the tag last resolved to. The server sets it.
	// +optional
	LastTriggeredImage string `json:"lastTriggeredImage,omitempty" protobuf:"bytes,4,opt,name=lastTriggeredImage"`
}

// The kinds of object that a trigger or a tagImages hook can name.
const (
	KindImageStreamTag = "ImageStreamTag"
	KindDockerImage    = "DockerImage"
)
