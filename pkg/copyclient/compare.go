package copyclient

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// Limits of one comparison. Past the second, it still lists the keys that differ.
const (
	maxCompared   = 50
	maxValueBytes = 2 << 20
)

// KeyChange is one key whose value differs between two revisions' copies of a ConfigMap or Secret.
type KeyChange struct {
	// Source is the original, as KIND/NAME.
	Source string     `json:"source"`
	Key    string     `json:"key,omitempty"`
	Change ChangeKind `json:"change"`
	// From and To are the values. They are set only for the text of a ConfigMap.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// ChangeKind says how a key differs.
type ChangeKind string

// Unknown has no key. It says that one of the revisions has no copy of the source.
const (
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
	Changed ChangeKind = "changed"
	Unknown ChangeKind = "unknown"
)

// value is shown only if it is a ConfigMap's text.
type value struct {
	data  string
	shown bool
}

func (v value) text() string {
	if v.shown {
		return v.data
	}
	return ""
}

// Compare lists the keys that differ between two revisions, given as the names of their copies by source.
func Compare(ctx context.Context, client corev1client.CoreV1Interface, config types.NamespacedName, from, to map[references.Object]string) ([]KeyChange, error) {
	differing := maps.Clone(to)
	maps.Copy(differing, from)
	maps.DeleteFunc(differing, func(source references.Object, _ string) bool { return from[source] == to[source] })
	if len(differing) > maxCompared {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%d ConfigMaps and Secrets differ, and the limit for a comparison is %d", len(differing), maxCompared))
	}
	changes, room := []KeyChange{}, maxValueBytes
	for _, source := range references.Sorted(differing) {
		before, beforeErr := read(ctx, client, config, source, from[source])
		after, afterErr := read(ctx, client, config, source, to[source])
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		if before == nil || after == nil {
			changes = append(changes, KeyChange{Source: source.String(), Change: Unknown})
			continue
		}
		for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
			was, had := before[key]
			is, has := after[key]
			change := KeyChange{Source: source.String(), Key: key, Change: Changed}
			switch {
			case !had:
				change.Change = Added
			case !has:
				change.Change = Removed
			case was.data == is.data:
				continue
			}
			if room -= len(was.text()) + len(is.text()); room >= 0 {
				change.From, change.To = was.text(), is.text()
			}
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// read returns nil for anything but one of the config's copies, since a tenant can write any name into a revision.
func read(ctx context.Context, client corev1client.CoreV1Interface, config types.NamespacedName, source references.Object, name string) (map[string]value, error) {
	values := map[string]value{}
	switch name {
	case "":
		return nil, nil
	case references.CopyName(source.Name, references.NoData):
		return values, nil
	}
	var (
		stored metav1.ObjectMeta
		binary map[string][]byte
	)
	if source.Kind == references.Secret {
		secret, err := client.Secrets(config.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, apierror.IgnoreNotFound(err)
		}
		stored, binary = secret.ObjectMeta, secret.Data
	} else {
		configMap, err := client.ConfigMaps(config.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, apierror.IgnoreNotFound(err)
		}
		stored, binary = configMap.ObjectMeta, configMap.BinaryData
		for key, text := range configMap.Data {
			values[key] = value{text, true}
		}
	}
	if stored.Labels[ConfigLabel] != config.Name {
		return nil, nil
	}
	for key, data := range binary {
		values[key] = value{data: string(data)}
	}
	return values, nil
}
