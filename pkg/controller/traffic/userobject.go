package traffic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
)

const (
	// RecordAnnotation holds a record.
	RecordAnnotation = extension.Prefix + "steering"
	fieldManager     = "dc-apiserver"
)

// record is kept on the user's object, so that it can be handed back with no config or revision left.
type record struct {
	Config   string `json:"config"`
	Revision string `json:"revision"`
	Service  string `json:"service"`
	// UID is the object's. With another one, the object was restored from a backup.
	UID types.UID `json:"uid,omitempty"`
	// Original and Written are the selector or the rules: as the user had them, and as we have left them.
	Original json.RawMessage `json:"original"`
	Written  json.RawMessage `json:"written"`
	// Managers are the managed fields from before our write, until they are put back.
	Managers []metav1.ManagedFieldsEntry `json:"managers,omitempty"`
}

// userObject is a user's Service or route.
type userObject struct {
	*unstructured.Unstructured
	// record is empty if nobody steers it.
	record record
}

func asUserObject(object *unstructured.Unstructured) *userObject {
	u := &userObject{Unstructured: object}
	if json.Unmarshal([]byte(object.GetAnnotations()[RecordAnnotation]), &u.record) != nil {
		u.record = record{}
	}
	return u
}

func (u *userObject) String() string { return u.GetKind() + " " + u.GetName() }

// live is the steered field as it is now.
func (u *userObject) live() json.RawMessage {
	return traffic.FieldOf(kindOf(u.Unstructured), u.Unstructured)
}

// edited reports whether someone has changed the field since we wrote it.
func (u *userObject) edited() bool {
	return u.record.Config != "" && !bytes.Equal(u.live(), u.record.Written)
}

// steeredBy names the config. The label tells it if someone has removed the record.
func (u *userObject) steeredBy() string {
	return cmp.Or(u.record.Config, u.GetLabels()[traffic.ConfigLabel])
}

// isPinnedBy reports whether it is a Service whose selector we have narrowed by this label.
func (u *userObject) isPinnedBy(label string) bool {
	return isService(u.Unstructured) && traffic.Decode[traffic.Selector](u.live())[label] != traffic.Decode[traffic.Selector](u.original())[label]
}

// original is the field as it is to be handed back. If someone has edited it meanwhile, that is their version without our changes.
func (u *userObject) original() json.RawMessage {
	switch {
	case u.record.Config == "" && isService(u.Unstructured) && u.steeredBy() != "":
		return traffic.Encode(traffic.Unpin(traffic.Decode[traffic.Selector](u.live()), u.steeredBy()))
	case u.record.Config == "":
		return u.live()
	case !u.edited():
		return u.record.Original
	}
	split := traffic.Split{Namespace: u.GetNamespace(), Service: u.record.Service, Canary: u.record.Revision}
	return kindOf(u.Unstructured).Unsteer(split, u.live(), u.record.Written, u.record.Original)
}

// handBack leaves the object as its user had it.
func (u *userObject) handBack(ctx context.Context, cluster Cluster) error {
	last := u.record
	last.Original = u.original()
	last.Written = last.Original
	return u.write(ctx, cluster, last, false)
}

// write sets the field to next.Written. That makes us the field's manager, and the user's next server-side apply
// would conflict. So a second update, which changes only metadata, restores the earlier managers.
func (u *userObject) write(ctx context.Context, cluster Cluster, next record, keepRecord bool) error {
	managers := u.record.Managers
	isPending := len(managers) > 0 && !u.edited()
	if !isPending {
		managers = slices.DeleteFunc(u.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
	}
	if !bytes.Equal(next.Written, u.live()) {
		var value any
		if err := utiljson.Unmarshal(next.Written, &value); err != nil {
			return fmt.Errorf("the annotation %s of the %s is damaged: %w", RecordAnnotation, u, err)
		}
		changed := u.DeepCopy()
		if err := unstructured.SetNestedField(changed.Object, value, kindOf(u.Unstructured).Info().Field...); err != nil {
			return err
		}
		next.Managers = managers
		if err := u.update(ctx, cluster, changed, next); err != nil {
			return err
		}
	}
	if next.Managers = nil; !keepRecord {
		next = record{}
	}
	if reflect.DeepEqual(next, u.record) && u.GetLabels()[traffic.ConfigLabel] == next.Config {
		return nil
	}
	changed := u.DeepCopy()
	changed.SetManagedFields(managers)
	return u.update(ctx, cluster, changed, next)
}

// update stores a changed copy of the object with this record. If that fails, u stays as it is.
func (u *userObject) update(ctx context.Context, cluster Cluster, changed *unstructured.Unstructured, next record) error {
	if next.Config == "" {
		unstructured.RemoveNestedField(changed.Object, "metadata", "labels", traffic.ConfigLabel)
		unstructured.RemoveNestedField(changed.Object, "metadata", "annotations", RecordAnnotation)
	} else {
		text, err := json.Marshal(next)
		if err != nil {
			return err
		}
		changed.SetLabels(labels.Merge(u.GetLabels(), labels.Set{traffic.ConfigLabel: next.Config}))
		changed.SetAnnotations(labels.Merge(u.GetAnnotations(), labels.Set{RecordAnnotation: string(text)}))
	}
	written, err := cluster.Update(ctx, changed)
	if err != nil {
		return fmt.Errorf("updating the %s: %w", u, err)
	}
	*u = *asUserObject(written)
	return nil
}
