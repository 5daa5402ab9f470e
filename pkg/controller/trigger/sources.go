package trigger

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	triggers "github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Sources knows the resource versions of all ConfigMaps and Secrets, and nothing of their data.
type Sources struct {
	informers map[triggers.SourceKind]cache.SharedIndexInformer
}

// NewSources calls changed with each object that is created, changed or deleted after the start.
func NewSources(client metadata.Interface, changed func(namespace string, source triggers.Source)) *Sources {
	s := &Sources{informers: map[triggers.SourceKind]cache.SharedIndexInformer{}}
	for kind, resource := range map[triggers.SourceKind]string{triggers.ConfigMap: "configmaps", triggers.Secret: "secrets"} {
		informer := metadatainformer.NewFilteredMetadataInformer(client, corev1.SchemeGroupVersion.WithResource(resource), metav1.NamespaceAll, 0, nil, nil).Informer()
		// Annotations go too: kubectl keeps a copy of the data in one.
		utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
			full := object.(*metav1.PartialObjectMetadata)
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion}}, nil
		}))
		_, err := informer.AddEventHandler(controller.OnChange(func(name cache.ObjectName) {
			changed(name.Namespace, triggers.Source{Kind: kind, Name: name.Name})
		}))
		utilruntime.Must(err) // Only an informer that has stopped refuses.
		s.informers[kind] = informer
	}
	return s
}

// Start watches until the context ends, and reports whether the first lists came before that.
func (s *Sources) Start(ctx context.Context) bool {
	var filled []cache.DoneChecker
	for _, informer := range s.informers {
		go informer.RunWithContext(ctx)
		filled = append(filled, informer.HasSyncedChecker())
	}
	return cache.WaitFor(ctx, "", filled...)
}

// Version is the object's resource version, or empty if it does not exist.
func (s *Sources) Version(namespace string, source triggers.Source) string {
	if found, exists, _ := s.informers[source.Kind].GetStore().GetByKey(namespace + "/" + source.Name); exists {
		return found.(metav1.Object).GetResourceVersion()
	}
	return ""
}
