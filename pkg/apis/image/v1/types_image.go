package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +genclient:onlyVerbs=get,list,create,update,patch,delete
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStreamTag is a view of one tag of a stream. A write changes the stream, and creates it if need be.
type ImageStreamTag struct {
	metav1.TypeMeta `json:",inline"`
	// metadata has the name STREAM:TAG, the tag's annotations, and the stream's labels.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// tag is the entry in the stream's spec, if there is one.
	// +optional
	Tag *TagReference `json:"tag" protobuf:"bytes,2,opt,name=tag"`
	// generation is that of the image.
	// +optional
	Generation int64 `json:"generation" protobuf:"varint,3,opt,name=generation"`
	// lookupPolicy is the stream's.
	// +optional
	LookupPolicy ImageLookupPolicy `json:"lookupPolicy" protobuf:"bytes,6,opt,name=lookupPolicy"`
	// conditions say why the last import failed.
	// +optional
	// +listType=atomic
	Conditions []TagEventCondition `json:"conditions,omitempty" protobuf:"bytes,4,rep,name=conditions"`
	// image is what the tag points to.
	// +optional
	Image Image `json:"image" protobuf:"bytes,5,opt,name=image"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStreamTagList is a page of ImageStreamTags.
type ImageStreamTagList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// items are the tags on this page.
	Items []ImageStreamTag `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// +genclient
// +genclient:onlyVerbs=get
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// ImageStreamImage is a view of one image in a stream's history.
type ImageStreamImage struct {
	metav1.TypeMeta `json:",inline"`
	// metadata has the name STREAM@DIGEST.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// image is that image.
	// +optional
	Image Image `json:"image" protobuf:"bytes,2,opt,name=image"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Image describes an image. All but its name and reference is read from its registry on request, and is left out of lists.
type Image struct {
	metav1.TypeMeta `json:",inline"`
	// metadata has the digest as its name.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// dockerImageReference is what pods pull.
	// +optional
	DockerImageReference string `json:"dockerImageReference,omitempty" protobuf:"bytes,2,opt,name=dockerImageReference"`
	// dockerImageMetadata is an object of the kind DockerImage, with the image's configuration.
	// +optional
	// +patchStrategy=replace
	DockerImageMetadata runtime.RawExtension `json:"dockerImageMetadata,omitempty" patchStrategy:"replace" protobuf:"bytes,3,opt,name=dockerImageMetadata"`
	// dockerImageMetadataVersion is 1.0.
	// +optional
	DockerImageMetadataVersion string `json:"dockerImageMetadataVersion,omitempty" protobuf:"bytes,4,opt,name=dockerImageMetadataVersion"`
	// dockerImageManifest is always empty.
	// +optional
	DockerImageManifest string `json:"dockerImageManifest,omitempty" protobuf:"bytes,5,opt,name=dockerImageManifest"`
	// dockerImageLayers are its layers.
	// +optional
	// +listType=atomic
	DockerImageLayers []ImageLayer `json:"dockerImageLayers,omitempty" protobuf:"bytes,6,rep,name=dockerImageLayers"`
	// dockerImageManifestMediaType is the type of its manifest or index.
	// +optional
	DockerImageManifestMediaType string `json:"dockerImageManifestMediaType,omitempty" protobuf:"bytes,9,opt,name=dockerImageManifestMediaType"`
	// dockerImageConfig is always empty.
	// +optional
	DockerImageConfig string `json:"dockerImageConfig,omitempty" protobuf:"bytes,10,opt,name=dockerImageConfig"`
	// dockerImageManifests are the entries of its index.
	// +optional
	// +listType=atomic
	DockerImageManifests []ImageManifest `json:"dockerImageManifests,omitempty" protobuf:"bytes,11,rep,name=dockerImageManifests"`
}

// ImageLayer is one layer of an image.
type ImageLayer struct {
	// name is its digest.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// size is in bytes.
	LayerSize int64 `json:"size" protobuf:"varint,2,opt,name=size"`
	// mediaType is its type.
	MediaType string `json:"mediaType" protobuf:"bytes,3,opt,name=mediaType"`
}

// ImageManifest is one platform of a multi-platform image.
type ImageManifest struct {
	// digest names its manifest.
	Digest string `json:"digest" protobuf:"bytes,1,opt,name=digest"`
	// mediaType is the type of that.
	MediaType string `json:"mediaType" protobuf:"bytes,2,opt,name=mediaType"`
	// manifestSize is in bytes.
	ManifestSize int64 `json:"manifestSize" protobuf:"varint,3,opt,name=manifestSize"`
	// architecture is such as amd64.
	Architecture string `json:"architecture" protobuf:"bytes,4,opt,name=architecture"`
	// os is such as linux.
	OS string `json:"os" protobuf:"bytes,5,opt,name=os"`
	// variant is such as v8.
	// +optional
	Variant string `json:"variant,omitempty" protobuf:"bytes,6,opt,name=variant"`
}
