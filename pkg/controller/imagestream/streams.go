package imagestream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/imagestream"
)

// Controllers holds what the controllers of image streams need.
type Controllers struct {
	Storage *imagestream.Storage
	// Own is a client of this server, and Host and Dynamic are clients of the host cluster.
	Own, Host metadata.Interface
	Dynamic   dynamic.Interface
	// Interval is the default interval of scheduled imports.
	Interval time.Duration
}

// Loops returns the controllers for one term as leader, and calls changed for each change of a stream during it.
func (c *Controllers) Loops(ctx context.Context, recorder record.EventRecorder, budget *writebudget.Budget, changed func(types.NamespacedName)) []*controller.Loop {
	imports := &importer{storage: c.Storage, recorder: recorder, budget: budget, interval: c.Interval}
	importLoop := controller.NewLoop("imports", imports)
	loops, listeners := []*controller.Loop{importLoop}, []func(types.NamespacedName){changed, importLoop.Add, imports.sources.Waker(importLoop.Add)}
	for _, resource := range workloadResources {
		triggers := &workloadTriggers{client: c.Dynamic.Resource(resource), streams: c.Storage, recorder: recorder}
		loop := controller.NewLoop(resource.Resource, triggers)
		loops, listeners = append(loops, loop), append(listeners, triggers.followers.Waker(loop.Add))
		watch(ctx, c.Host, resource, func(before, after *metav1.PartialObjectMetadata) {
			if before.Generation != after.Generation && len(before.Annotations)+len(after.Annotations) > 0 || !maps.Equal(before.Annotations, after.Annotations) {
				loop.Add(keyOf(before, after))
			}
		})
	}
	watch(ctx, c.Own, imagev1.SchemeGroupVersion.WithResource(optional.Streams.Resource.Resource), func(before, after *metav1.PartialObjectMetadata) {
		for _, listener := range listeners {
			listener(keyOf(before, after))
		}
	})
	return loops
}

func keyOf(before, after *metav1.PartialObjectMetadata) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(after.Namespace, before.Namespace), Name: cmp.Or(after.Name, before.Name)}
}

// watch caches only each object's name, generation and a hash of its triggers. For a create, before is empty, and for a delete, after.
func watch(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource, changed func(before, after *metav1.PartialObjectMetadata)) {
	informer := metadatainformer.NewFilteredMetadataInformer(client, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	utilruntime.Must(informer.SetTransform(func(object any) (any, error) {
		full := object.(*metav1.PartialObjectMetadata)
		kept := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion, Generation: full.Generation}}
		if triggers, set := full.Annotations[stream.TriggersAnnotation]; set {
			kept.Annotations = map[string]string{stream.TriggersAnnotation: fmt.Sprintf("%.8x", sha256.Sum256([]byte(triggers)))}
		}
		return kept, nil
	}))
	absent := &metav1.PartialObjectMetadata{}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(absent, object.(*metav1.PartialObjectMetadata)) },
		UpdateFunc: func(before, after any) {
			changed(before.(*metav1.PartialObjectMetadata), after.(*metav1.PartialObjectMetadata))
		},
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			changed(object.(*metav1.PartialObjectMetadata), absent)
		},
	})
	utilruntime.Must(err) // Only an informer that has stopped refuses.
	go informer.RunWithContext(ctx)
}
