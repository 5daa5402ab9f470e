// Package records stores the objects of an aggregated API in the host cluster, each as one custom resource: a record.
//
// A record holds its object whole, in an opaque field. It shares no UID, owner, label or finalizer with it,
// so the garbage collector and the other controllers of the host see only the served object.
package records

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Resource is the records' resource in the host.
var Resource = schema.GroupVersionResource{Group: "storage.dc-apiserver.io", Version: "v1", Resource: "records"}

const kind = "Record"

// record is the custom resource. Its name is the served resource, a dot, and the served object's name.
type record struct {
	metav1.TypeMeta
	Metadata recordMeta `json:"metadata"`
	payload
}

// recordMeta is the part of ObjectMeta that the store uses.
type recordMeta struct {
	Namespace       string                      `json:"namespace,omitempty"`
	Name            string                      `json:"name"`
	UID             types.UID                   `json:"uid,omitempty"`
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Created         metav1.Time                 `json:"creationTimestamp,omitzero"`
	Labels          map[string]string           `json:"labels,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

type recordList struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []record        `json:"items"`
}

func newRecord(id types.NamespacedName, content payload) *record {
	return &record{
		TypeMeta: metav1.TypeMeta{APIVersion: Resource.GroupVersion().String(), Kind: kind},
		Metadata: recordMeta{
			Namespace: id.Namespace, Name: id.Name,
			// Velero backs up the served object. Restoring the record as well would bring it back with its old UID.
			Labels: map[string]string{"velero.io/exclude-from-backup": "true"},
			// One empty entry turns off the host's field tracking, which a single writer has no use for.
			ManagedFields: []metav1.ManagedFieldsEntry{{}},
		},
		payload: content,
	}
}
