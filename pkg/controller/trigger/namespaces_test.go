package trigger

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

func TestOnlyAChangeOfRegistryIsTold(t *testing.T) {
	at := func(registry string) *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{extension.RegistryAnnotation: registry}}}
	}
	none, first, second := &corev1.Namespace{}, at("one.example.com/a"), at("two.example.com/a")
	type handler = cache.ResourceEventHandler
	for name, test := range map[string]struct {
		event func(handler)
		want  bool
	}{
		"listed at the start":  {func(h handler) { h.OnAdd(first, true) }, false},
		"created without":      {func(h handler) { h.OnAdd(none, false) }, false},
		"created with":         {func(h handler) { h.OnAdd(first, false) }, true},
		"changed otherwise":    {func(h handler) { h.OnUpdate(first, first) }, false},
		"annotated":            {func(h handler) { h.OnUpdate(none, first) }, true},
		"moved":                {func(h handler) { h.OnUpdate(first, second) }, true},
		"annotation removed":   {func(h handler) { h.OnUpdate(first, none) }, true},
		"deleted without":      {func(h handler) { h.OnDelete(none) }, false},
		"deleted with":         {func(h handler) { h.OnDelete(first) }, true},
		"deleted while unseen": {func(h handler) { h.OnDelete(cache.DeletedFinalStateUnknown{Obj: first}) }, true},
	} {
		told := false
		if test.event(OnRegistryChange(func() { told = true })); told != test.want {
			t.Errorf("%s: told is %t, want %t", name, told, test.want)
		}
	}
}
