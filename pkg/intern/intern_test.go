package intern

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

func template(image string) *corev1.PodTemplateSpec {
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}}
}

func TestOnlyEqualValuesAreShared(t *testing.T) {
	first := Template(template("a"))
	if Template(template("a")) != first {
		t.Error("an equal template is not shared")
	}
	if other := Template(template("b")); other.Spec.Containers[0].Image != "b" {
		t.Errorf("a template with the image b became %v", other)
	}
	if Template(nil) != nil {
		t.Error("no template became one")
	}

	entries := []metav1.ManagedFieldsEntry{
		{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`)}, {FieldsV1: metav1.NewFieldsV1(`{"f:status":{}}`)}, {FieldsV1: metav1.NewFieldsV1(`{"f:spec":{}}`)}, {},
	}
	ManagedFields(entries)
	if entries[0].FieldsV1 != entries[2].FieldsV1 || entries[0].FieldsV1 == entries[1].FieldsV1 || entries[3].FieldsV1 != nil {
		t.Errorf("only the first and the third should share their fields: %v", entries)
	}
}

func TestUnusedValuesAreForgotten(t *testing.T) {
	var own table[corev1.PodTemplateSpec, *corev1.PodTemplateSpec]
	kept := own.intern(template("kept"))
	for i := range 100 {
		own.intern(template(strconv.Itoa(i)))
	}
	err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		runtime.GC()
		own.lock.Lock()
		defer own.lock.Unlock()
		return len(own.values) == 1, nil
	})
	if err != nil {
		t.Fatal("the table keeps values that nothing uses")
	}
	if own.intern(template("kept")) != kept {
		t.Error("a value in use was forgotten")
	}
}
