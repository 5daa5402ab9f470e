package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Template is a list of objects with parameters. Posting one to processedtemplates fills them in.
type Template struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// message is shown to whoever has processed it, and may use parameters.
	// +optional
	Message string `json:"message,omitempty" protobuf:"bytes,2,opt,name=message"`
	// objects may refer to a parameter as ${NAME} within text, or as ${{NAME}} for a whole value of any type.
	// +optional
	// +listType=atomic
	Objects []runtime.RawExtension `json:"objects" protobuf:"bytes,3,rep,name=objects"`
	// parameters are its variables.
	// +optional
	// +listType=atomic
	Parameters []Parameter `json:"parameters,omitempty" protobuf:"bytes,4,rep,name=parameters"`
	// labels are added to each object.
	// +optional
	ObjectLabels map[string]string `json:"labels,omitempty" protobuf:"bytes,5,rep,name=labels"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// TemplateList is a page of Templates.
type TemplateList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty" protobuf:"bytes,1,opt,name=metadata"`

	// items are the Templates on this page.
	Items []Template `json:"items" protobuf:"bytes,2,rep,name=items"`
}

// Parameter is one variable of a Template.
type Parameter struct {
	// name has letters, digits and underscores.
	Name string `json:"name" protobuf:"bytes,1,opt,name=name"`
	// displayName is for people.
	// +optional
	DisplayName string `json:"displayName,omitempty" protobuf:"bytes,2,opt,name=displayName"`
	// description explains it.
	// +optional
	Description string `json:"description,omitempty" protobuf:"bytes,3,opt,name=description"`
	// value is what references are replaced by.
	// +optional
	Value string `json:"value,omitempty" protobuf:"bytes,4,opt,name=value"`
	// generate is "expression" to make a random value where there is none.
	// +optional
	Generate string `json:"generate,omitempty" protobuf:"bytes,5,opt,name=generate"`
	// from is that expression, such as user[a-z0-9]{8}.
	// +optional
	From string `json:"from,omitempty" protobuf:"bytes,6,opt,name=from"`
	// required refuses an empty value.
	// +optional
	Required bool `json:"required,omitempty" protobuf:"varint,7,opt,name=required"`
}
