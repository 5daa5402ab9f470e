package trigger

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// OnRegistryChange is a handler of namespaces for those changes that move their image streams to another registry.
func OnRegistryChange(changed func()) cache.ResourceEventHandler {
	registryOf := func(object any) string { return object.(*corev1.Namespace).Annotations[extension.RegistryAnnotation] }
	return cache.FilteringResourceEventHandler{
		// To the handler within, a namespace comes and goes with its annotation.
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
