package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +genclient:onlyVerbs=create
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStreamImport asks registries about images now, and can record them in a stream. It is not stored.
type ImageStreamImport struct {
	metav1.TypeMeta `json:",inline"`
	// metadata has the stream's name.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// spec names the images.
	Spec ImageStreamImportSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	// status is the answer.
	// +optional
	Status ImageStreamImportStatus `json:"status" protobuf:"bytes,3,opt,name=status"`
}

// ImageStreamImportSpec names the images.
type ImageStreamImportSpec struct {
	// import records them in the stream, which is created if need be.
	// +optional
	Import bool `json:"import" protobuf:"varint,1,opt,name=import"`
	// repository asks for the tags of a repository, up to 50 of them.
	// +optional
	Repository *RepositoryImportSpec `json:"repository,omitempty" protobuf:"bytes,2,opt,name=repository"`
	// images asks for up to 50 single images.
	// +optional
	// +listType=atomic
	Images []ImageImportSpec `json:"images,omitempty" protobuf:"bytes,3,rep,name=images"`
}

// ImageStreamImportStatus is the answer.
type ImageStreamImportStatus struct {
	// import is the stream afterwards.
	// +optional
	Import *ImageStream `json:"import,omitempty" protobuf:"bytes,1,opt,name=import"`
	// repository answers spec.repository.
	// +optional
	Repository *RepositoryImportStatus `json:"repository,omitempty" protobuf:"bytes,2,opt,name=repository"`
	// images answer spec.images, in their order.
	// +optional
	// +listType=atomic
	Images []ImageImportStatus `json:"images,omitempty" protobuf:"bytes,3,rep,name=images"`
}

// RepositoryImportSpec names a repository.
type RepositoryImportSpec struct {
	// from is a DockerImage without a tag.
	From corev1.ObjectReference `json:"from" protobuf:"bytes,1,opt,name=from"`
	// importPolicy is given to the tag.
	// +optional
	ImportPolicy TagImportPolicy `json:"importPolicy,omitempty" protobuf:"bytes,2,opt,name=importPolicy"`
	// referencePolicy is given to the tag.
	// +optional
	ReferencePolicy TagReferencePolicy `json:"referencePolicy,omitempty" protobuf:"bytes,4,opt,name=referencePolicy"`
	// includeManifest has no effect.
	// +optional
	IncludeManifest bool `json:"includeManifest,omitempty" protobuf:"varint,3,opt,name=includeManifest"`
}

// RepositoryImportStatus has the tags of a repository.
type RepositoryImportStatus struct {
	// status says whether they could be listed.
	// +optional
	Status metav1.Status `json:"status,omitempty" protobuf:"bytes,1,opt,name=status"`
	// images are those that were asked about.
	// +optional
	// +listType=atomic
	Images []ImageImportStatus `json:"images,omitempty" protobuf:"bytes,2,rep,name=images"`
	// additionalTags are those past the limit.
	// +optional
	// +listType=atomic
	AdditionalTags []string `json:"additionalTags,omitempty" protobuf:"bytes,3,rep,name=additionalTags"`
}

// ImageImportSpec names one image.
type ImageImportSpec struct {
	// from is a DockerImage.
	From corev1.ObjectReference `json:"from" protobuf:"bytes,1,opt,name=from"`
	// to is the stream's tag. The default is the image's own.
	// +optional
	To *corev1.LocalObjectReference `json:"to,omitempty" protobuf:"bytes,2,opt,name=to"`
	// importPolicy is given to the tag.
	// +optional
	ImportPolicy TagImportPolicy `json:"importPolicy,omitempty" protobuf:"bytes,3,opt,name=importPolicy"`
	// referencePolicy is given to the tag.
	// +optional
	ReferencePolicy TagReferencePolicy `json:"referencePolicy,omitempty" protobuf:"bytes,5,opt,name=referencePolicy"`
	// includeManifest has no effect.
	// +optional
	IncludeManifest bool `json:"includeManifest,omitempty" protobuf:"varint,4,opt,name=includeManifest"`
}

// ImageImportStatus is a registry's answer about one image.
type ImageImportStatus struct {
	// status is Success, or has the cause of the failure.
	Status metav1.Status `json:"status" protobuf:"bytes,1,opt,name=status"`
	// image is set on success.
	// +optional
	Image *Image `json:"image,omitempty" protobuf:"bytes,2,opt,name=image"`
	// tag is the stream's tag.
	// +optional
	Tag string `json:"tag,omitempty" protobuf:"bytes,3,opt,name=tag"`
	// manifests is always empty.
	// +optional
	// +listType=atomic
	Manifests []Image `json:"manifests,omitempty" protobuf:"bytes,4,rep,name=manifests"`
}
