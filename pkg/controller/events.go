package controller

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	appsscheme "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/scheme"
)

// NewRecorder sends events about configs to the cluster until the context ends.
func NewRecorder(ctx context.Context, client kubernetes.Interface, component string) record.EventRecorder {
	// The recorder's default burst of 25 events for each object would be used up after a few rollouts.
	broadcaster := record.NewBroadcaster(record.WithContext(ctx),
		record.WithCorrelatorOptions(record.CorrelatorOptions{BurstSize: 200, QPS: 1, MaxEvents: 100}))
	broadcaster.StartRecordingToSink(newEventSink(ctx, client.CoreV1()))
	return broadcaster.NewRecorder(appsscheme.Scheme, corev1.EventSource{Component: component})
}

// OnChange is an event handler for the changes that come after an informer's first list.
func OnChange(changed func(cache.ObjectName)) cache.ResourceEventHandler {
	tell := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name)
		}
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, listed bool) {
			if !listed {
				tell(object)
			}
		},
		UpdateFunc: func(_, object any) { tell(object) },
		DeleteFunc: tell,
	}
}
