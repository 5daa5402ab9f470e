package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStream is a set of tags, each with a history of the images that it has pointed to.
// The images themselves stay in their registries.
type ImageStream struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// spec says where the tags get their images.
	// +optional
	Spec ImageStreamSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// status has each tag's history.
	// +optional
	Status ImageStreamStatus `json:"status,omitempty" protobuf:"bytes,3,opt,name=status"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStreamList is a page of ImageStreams.
type ImageStreamList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// items are the streams on this page.
	Items []ImageStream `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// ImageStreamSpec says where the tags get their images.
type ImageStreamSpec struct {
	// lookupPolicy is stored, and has no effect.
	// +optional
	LookupPolicy ImageLookupPolicy `json:"lookupPolicy,omitempty" protobuf:"bytes,3,opt,name=lookupPolicy"`
	// dockerImageRepository is a repository whose tags are imported once, up to 50 of them.
	// +optional
	DockerImageRepository string `json:"dockerImageRepository,omitempty" protobuf:"bytes,1,opt,name=dockerImageRepository"`
	// tags are the tags and their sources.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +patchMergeKey=name
	// +patchStrategy=merge
	Tags []TagReference `json:"tags,omitempty" patchStrategy:"merge" patchMergeKey:"name" protobuf:"bytes,2,rep,name=tags"`
}

// ImageLookupPolicy is OpenShift's switch for using a stream's name as a pod's image.
type ImageLookupPolicy struct {
	// local has no effect here: a pod's image is never rewritten, unless a trigger names it.
	// +optional
	Local bool `json:"local" protobuf:"varint,3,opt,name=local"`
}

// TagReference is one tag and its source.
type TagReference struct {
	// name is the tag.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// annotations describe the tag.
	// +optional
	Annotations map[string]string `json:"annotations" protobuf:"bytes,2,rep,name=annotations"`
	// from is a DockerImage to import, an ImageStreamImage (STREAM@DIGEST), or an ImageStreamTag.
	// A tag of the same stream is followed as it changes, and one of another stream is copied once.
	// +optional
	From *corev1.ObjectReference `json:"from,omitempty" protobuf:"bytes,3,opt,name=from"`
	// reference records a DockerImage's name as it is, without asking its registry.
	// +optional
	Reference bool `json:"reference,omitempty" protobuf:"varint,4,opt,name=reference"`
	// generation is the stream's generation at which the source was last set. Set it to 0 to import again.
	// +optional
	Generation *int64 `json:"generation" protobuf:"varint,5,opt,name=generation"`
	// importPolicy says how a DockerImage is imported.
	// +optional
	ImportPolicy TagImportPolicy `json:"importPolicy,omitempty" protobuf:"bytes,6,opt,name=importPolicy"`
	// referencePolicy is stored, and has no effect.
	// +optional
	ReferencePolicy TagReferencePolicy `json:"referencePolicy,omitempty" protobuf:"bytes,7,opt,name=referencePolicy"`
}

// TagImportPolicy says how a DockerImage is imported.
type TagImportPolicy struct {
	// insecure has no effect: the server's own policy decides on plain HTTP, and certificates are always verified.
	// +optional
	Insecure bool `json:"insecure,omitempty" protobuf:"varint,1,opt,name=insecure"`
	// scheduled has the registry polled, so that the tag follows its source.
	// +optional
	Scheduled bool `json:"scheduled,omitempty" protobuf:"varint,2,opt,name=scheduled"`
	// importMode has no effect: a multi-platform image is always recorded by the digest of its index.
	// +optional
	ImportMode ImportModeType `json:"importMode,omitempty" protobuf:"bytes,3,opt,name=importMode,casttype=ImportModeType"`
}

// ImportModeType is Legacy or PreserveOriginal.
type ImportModeType string

// The import modes.
const (
	ImportModeLegacy           ImportModeType = "Legacy"
	ImportModePreserveOriginal ImportModeType = "PreserveOriginal"
)

// TagReferencePolicy is OpenShift's choice of the registry that pods pull from.
type TagReferencePolicy struct {
	// type is Source, the default, or Local. With either, pods pull from the source.
	// +optional
	Type TagReferencePolicyType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=TagReferencePolicyType"`
}

// TagReferencePolicyType is Source or Local.
type TagReferencePolicyType string

// The reference policies.
const (
	SourceTagReferencePolicy TagReferencePolicyType = "Source"
	LocalTagReferencePolicy  TagReferencePolicyType = "Local"
)

// The kinds that a tag's source may have.
const (
	KindDockerImage      = "DockerImage"
	KindImageStreamTag   = "ImageStreamTag"
	KindImageStreamImage = "ImageStreamImage"
)

// ImageStreamStatus has each tag's history.
type ImageStreamStatus struct {
	// dockerImageRepository is the one of the spec, since no registry is built in.
	// +optional
	DockerImageRepository string `json:"dockerImageRepository" protobuf:"bytes,1,opt,name=dockerImageRepository"`
	// publicDockerImageRepository is always empty.
	// +optional
	PublicDockerImageRepository string `json:"publicDockerImageRepository,omitempty" protobuf:"bytes,3,opt,name=publicDockerImageRepository"`
	// tags are the tags that have had an image or a failed import.
	// +optional
	// +listType=map
	// +listMapKey=tag
	// +patchMergeKey=tag
	// +patchStrategy=merge
	Tags []NamedTagEventList `json:"tags,omitempty" patchStrategy:"merge" patchMergeKey:"tag" protobuf:"bytes,2,rep,name=tags"`
}

// NamedTagEventList is the history of one tag.
type NamedTagEventList struct {
	// tag is its name.
	Tag string `json:"tag" protobuf:"bytes,1,opt,name=tag"`
	// items are its images, newest first.
	// +optional
	// +listType=atomic
	Items []TagEvent `json:"items" protobuf:"bytes,2,rep,name=items"`
	// conditions has ImportSuccess=False while its last import has failed.
	// +optional
	// +listType=atomic
	Conditions []TagEventCondition `json:"conditions,omitempty" protobuf:"bytes,3,rep,name=conditions"`
}

// TagEvent is one image that a tag has pointed to.
type TagEvent struct {
	// created is when the tag got it.
	// +optional
	Created metav1.Time `json:"created" protobuf:"bytes,1,opt,name=created"`
	// dockerImageReference is what pods pull.
	// +optional
	DockerImageReference string `json:"dockerImageReference" protobuf:"bytes,2,opt,name=dockerImageReference"`
	// image is its digest. It is empty for a reference to a tag.
	// +optional
	Image string `json:"image" protobuf:"bytes,3,opt,name=image"`
	// generation is the latest generation of the tag that gave this image.
	// +optional
	Generation int64 `json:"generation" protobuf:"varint,4,opt,name=generation"`
}

// TagEventConditionType is ImportSuccess.
type TagEventConditionType string

// ImportSuccess is only ever False.
const ImportSuccess TagEventConditionType = "ImportSuccess"

// TagEventCondition says why a tag did not get its image.
type TagEventCondition struct {
	// type is ImportSuccess.
	Type TagEventConditionType `json:"type" protobuf:"bytes,1,opt,name=type,casttype=TagEventConditionType"`
	// status is False.
	Status corev1.ConditionStatus `json:"status" protobuf:"bytes,2,opt,name=status,casttype=k8s.io/api/core/v1.ConditionStatus"`
	// lastTransitionTime is when it first failed in this way.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty" protobuf:"bytes,3,opt,name=lastTransitionTime"`
	// reason is the cause in one word.
	// +optional
	Reason string `json:"reason,omitempty" protobuf:"bytes,4,opt,name=reason"`
	// message explains it.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,5,opt,name=message"`
	// generation is that of the tag.
	// +optional
	Generation int64 `json:"generation" protobuf:"varint,6,opt,name=generation"`
}
