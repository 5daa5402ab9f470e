package trigger

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
)

// Sources watches the resource versions of all ConfigMaps and Secrets. It never holds their data.
type Sources struct {
	informers map[references.Kind]cache.SharedIndexInformer
}

// NewSources calls changed with each object that is created, changed or deleted after the start.
// For a copy of configuration it also calls copyChanged with the copy's config, and does so for those that exist at the start too.
func NewSources(client metadata.Interface, copyChanged func(config types.NamespacedName), changed func(namespace string, source references.Object)) *Sources {
	tellConfig := func(object any) {
		if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = tombstone.Obj
		}
		if found := object.(*metav1.PartialObjectMetadata); found.Labels != nil {
			copyChanged(types.NamespacedName{Namespace: found.Namespace, Name: found.Labels[copyclient.ConfigLabel]})
		}
	}
	s := &Sources{informers: map[references.Kind]cache.SharedIndexInformer{}}
	for _, kind := range references.Kinds {
		informer := metadatainformer.NewFilteredMetadataInformer(client, kind.Resource(), metav1.NamespaceAll, 0, nil, nil).Informer()
		_, sourceErr := informer.AddEventHandler(controller.OnChange(func(name cache.ObjectName) {
			changed(name.Namespace, references.Object{Kind: kind, Name: name.Name})
		}))
		_, copyErr := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: tellConfig, DeleteFunc: tellConfig, UpdateFunc: func(before, after any) { tellConfig(before); tellConfig(after) },
		})
		utilruntime.Must(errors.Join(sourceErr, copyErr, informer.SetTransform(trimSource))) // Only an informer that has started refuses.
		s.informers[kind] = informer
	}
	return s
}

// trimSource drops the annotations too, since kubectl's last-applied annotation repeats the data. Only a copy keeps a label.
func trimSource(object any) (any, error) {
	full := object.(*metav1.PartialObjectMetadata)
	kept := metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion}
	if config := full.Labels[copyclient.ConfigLabel]; config != "" {
		kept.Labels = map[string]string{copyclient.ConfigLabel: config}
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: kept}, nil
}

// Start watches until the context ends. It returns once the informers have synced.
func (s *Sources) Start(ctx context.Context) {
	var filled []cache.DoneChecker
	for _, informer := range s.informers {
		go informer.RunWithContext(ctx)
		filled = append(filled, informer.HasSyncedChecker())
	}
	cache.WaitFor(ctx, "", filled...)
}

// Version is the object's resource version, or empty if it does not exist.
func (s *Sources) Version(namespace string, source references.Object) string {
	if found, exists, _ := s.informers[source.Kind].GetStore().GetByKey(namespace + "/" + source.Name); exists {
		return found.(metav1.Object).GetResourceVersion()
	}
	return ""
}
