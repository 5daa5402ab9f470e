package trigger

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// OnRegistryChange is an event handler that calls changed when a namespace's registry annotation is added, changed or removed.
func OnRegistryChange(changed func()) cache.ResourceEventHandler {
	registryOf := func(object any) string { return object.(*corev1.Namespace).Annotations[extension.RegistryAnnotation] }
	return cache.FilteringResourceEventHandler{
		// The filter turns adding the annotation into an add event, and removing it into a delete event.
		FilterFunc: func(object any) bool {
			_, missed := object.(cache.DeletedFinalStateUnknown)
			return missed || registryOf(object) != ""
		},
		Handler: cache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(_ any, listed bool) {
				if !listed {
					changed()
				}
			},
			UpdateFunc: func(before, after any) {
				if registryOf(before) != registryOf(after) {
					changed()
				}
			},
			DeleteFunc: func(any) { changed() },
		},
	}
}
