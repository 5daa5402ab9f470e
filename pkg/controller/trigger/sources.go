package trigger

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// Sources watches the resource versions of all ConfigMaps and Secrets. It never holds their data.
type Sources struct {
	informers map[references.Kind]cache.SharedIndexInformer
}

// NewSources calls changed with each object that is created, changed or deleted after the start.
func NewSources(client metadata.Interface, changed func(namespace string, source references.Object)) *Sources {
	s := &Sources{informers: map[references.Kind]cache.SharedIndexInformer{}}
	for _, kind := range references.Kinds {
		informer := metadatainformer.NewFilteredMetadataInformer(client, kind.Resource(), metav1.NamespaceAll, 0, nil, nil).Informer()
		// Drop the annotations too: kubectl's last-applied annotation repeats the data.
		utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
			full := object.(*metav1.PartialObjectMetadata)
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion}}, nil
		}))
		_, err := informer.AddEventHandler(controller.OnChange(func(name cache.ObjectName) {
			changed(name.Namespace, references.Object{Kind: kind, Name: name.Name})
		}))
		utilruntime.Must(err) // Only an informer that has stopped refuses.
		s.informers[kind] = informer
	}
	return s
}

// Start watches until the context ends. It returns once the informers have synced, or false if the context ends first.
func (s *Sources) Start(ctx context.Context) bool {
	var filled []cache.DoneChecker
	for _, informer := range s.informers {
		go informer.RunWithContext(ctx)
		filled = append(filled, informer.HasSyncedChecker())
	}
	return cache.WaitFor(ctx, "", filled...)
}

// Version is the object's resource version, or empty if it does not exist.
func (s *Sources) Version(namespace string, source references.Object) string {
	if found, exists, _ := s.informers[source.Kind].GetStore().GetByKey(namespace + "/" + source.Name); exists {
		return found.(metav1.Object).GetResourceVersion()
	}
	return ""
}
