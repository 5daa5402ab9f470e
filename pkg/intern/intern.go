// Package intern lets cached configs share their largest parts. The watch cache, its history of recent
// changes and the controllers' cache each decode a config for themselves, and most changes are to the status.
package intern

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	templates table[corev1.PodTemplateSpec, *corev1.PodTemplateSpec]
	fieldSets table[metav1.FieldsV1, *metav1.FieldsV1]
)

// Template returns an equal template that is already in memory, or else this one. Neither may be changed afterwards.
func Template(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	return templates.intern(template)
}

// ManagedFields does the same in place for the field set of each entry.
func ManagedFields(entries []metav1.ManagedFieldsEntry) {
	for i := range entries {
		entries[i].FieldsV1 = fieldSets.intern(entries[i].FieldsV1)
	}
}

type digest [sha256.Size]byte

// table holds weak pointers, so it keeps no value alive.
type table[T any, P interface {
	*T
	Marshal() ([]byte, error)
}] struct {
	lock   sync.Mutex
	values map[digest]weak.Pointer[T]
}

func (t *table[T, P]) intern(value *T) *T {
	if value == nil {
		return nil
	}
	encoded, err := P(value).Marshal()
	if err != nil {
		return value
	}
	key := digest(sha256.Sum256(encoded))
	t.lock.Lock()
	defer t.lock.Unlock()
	if known := t.values[key].Value(); known != nil {
		return known
	}
	if t.values == nil {
		t.values = map[digest]weak.Pointer[T]{}
	}
	t.values[key] = weak.Make(value)
	runtime.AddCleanup(value, t.forget, key)
	return value
}

func (t *table[T, P]) forget(key digest) {
	t.lock.Lock()
	defer t.lock.Unlock()
	// An equal value may have taken the place meanwhile.
	if t.values[key].Value() == nil {
		delete(t.values, key)
	}
}
