package trigger

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// OnRegistryChange is an event handler that calls changed when a namespace's registry annotation is added, changed or removed.
func OnRegistryChange(changed func()) cache.ResourceEventHandler {
	registryOf := func(object any) string { return object.(*corev1.Namespace).Annotations[extension.RegistryAnnotation] }
	changedIf := func(differs bool) {
		if differs {
			changed()
		}
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, listed bool) { changedIf(!listed && registryOf(object) != "") },
		UpdateFunc: func(before, after any) { changedIf(registryOf(before) != registryOf(after)) },
		DeleteFunc: func(object any) {
			_, missed := object.(cache.DeletedFinalStateUnknown)
			changedIf(missed || registryOf(object) != "")
		},
	}
}
