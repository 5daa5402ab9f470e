package traffic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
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

// borrowed is a user's Service or route.
type borrowed struct {
	*unstructured.Unstructured
	// record is empty if nobody steers it.
	record record
}

func borrow(object *unstructured.Unstructured) *borrowed {
	b := &borrowed{Unstructured: object}
	if json.Unmarshal([]byte(object.GetAnnotations()[RecordAnnotation]), &b.record) != nil {
		b.record = record{}
	}
	return b
}

func (b *borrowed) String() string { return b.GetKind() + " " + b.GetName() }

// path leads to the one field that we write.
func (b *borrowed) path() []string {
	if Kind(b.GetKind()) == Route {
		return []string{"spec", "rules"}
	}
	return []string{"spec", "selector"}
}

func (b *borrowed) live() json.RawMessage {
	value, _, _ := unstructured.NestedFieldNoCopy(b.Object, b.path()...)
	return encode(value)
}

// edited reports whether someone has changed the field since we wrote it.
func (b *borrowed) edited() bool {
	return b.record.Config != "" && !bytes.Equal(b.live(), b.record.Written)
}

// original is the field as it is to be handed back. Whoever has edited it meanwhile gets their version, less what is ours in it.
func (b *borrowed) original() json.RawMessage {
	switch {
	case b.record.Config == "" && Kind(b.GetKind()) == Service && b.GetLabels()[traffic.ConfigLabel] != "":
		// Someone has removed the record. The label still tells which pin is ours.
		selector := decode[traffic.Selector](b.live())
		if strings.HasPrefix(selector[revision.PodRevisionLabel], b.GetLabels()[traffic.ConfigLabel]+"-") {
			delete(selector, revision.PodRevisionLabel)
		}
		return encode(selector)
	case b.record.Config == "":
		return b.live()
	case !b.edited():
		return b.record.Original
	case Kind(b.GetKind()) == Service:
		return encode(traffic.Unpin(decode[traffic.Selector](b.live()), decode[traffic.Selector](b.record.Written)))
	}
	split := traffic.Split{Namespace: b.GetNamespace(), Service: b.record.Service, Canary: b.record.Revision}
	if rules, found := split.Remove(decode[traffic.Rules](b.live()), decode[traffic.Rules](b.record.Written), decode[traffic.Rules](b.record.Original)); found {
		return encode(rules)
	}
	return b.live()
}

// handBack leaves the object as its user had it.
func (b *borrowed) handBack(ctx context.Context, cluster Cluster) error {
	last := b.record
	last.Original = b.original()
	last.Written = last.Original
	return b.write(ctx, cluster, last, false)
}

// write sets the field to next.Written. That makes the field ours for server-side apply, and would have the user's next
// apply conflict. No update can prevent it, so a second one, which changes only metadata, puts the owners back.
func (b *borrowed) write(ctx context.Context, cluster Cluster, next record, keepRecord bool) error {
	managers := b.record.Managers
	isPending := len(managers) > 0 && !b.edited()
	if !isPending {
		managers = slices.DeleteFunc(b.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
	}
	if !bytes.Equal(next.Written, b.live()) {
		var value any
		if err := utiljson.Unmarshal(next.Written, &value); err != nil {
			return fmt.Errorf("the annotation %s of the %s is damaged: %w", RecordAnnotation, b, err)
		}
		if err := unstructured.SetNestedField(b.Object, value, b.path()...); err != nil {
			return err
		}
		next.Managers = managers
		if err := b.update(ctx, cluster, next); err != nil {
			return err
		}
	}
	if next.Managers = nil; !keepRecord {
		next = record{}
	}
	if reflect.DeepEqual(next, b.record) && b.GetLabels()[traffic.ConfigLabel] == next.Config {
		return nil
	}
	b.SetManagedFields(managers)
	return b.update(ctx, cluster, next)
}

func (b *borrowed) update(ctx context.Context, cluster Cluster, next record) error {
	if next.Config == "" {
		unstructured.RemoveNestedField(b.Object, "metadata", "labels", traffic.ConfigLabel)
		unstructured.RemoveNestedField(b.Object, "metadata", "annotations", RecordAnnotation)
	} else {
		text, err := json.Marshal(next)
		if err != nil {
			return err
		}
		b.SetLabels(labels.Merge(b.GetLabels(), labels.Set{traffic.ConfigLabel: next.Config}))
		b.SetAnnotations(labels.Merge(b.GetAnnotations(), labels.Set{RecordAnnotation: string(text)}))
	}
	written, err := cluster.Update(ctx, b.Unstructured)
	if err != nil {
		return fmt.Errorf("updating the %s: %w", b, err)
	}
	*b = *borrow(written)
	return nil
}

// encode sorts the keys of objects, so that equal values have equal bytes.
func encode(value any) json.RawMessage {
	var generic any
	text, err := json.Marshal(value)
	utilruntime.Must(err) // Whatever came from JSON encodes.
	utilruntime.Must(utiljson.Unmarshal(text, &generic))
	text, err = json.Marshal(generic)
	utilruntime.Must(err)
	return text
}

// decode gives as much as it can of a record that someone has damaged.
func decode[T traffic.Selector | traffic.Rules](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}
