package manager

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/preflight"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// releaseLoops answer what preflights and release plans ask for. A config that has neither never reaches their queues.
func (t *term) releaseLoops(ctx context.Context) []*controller.Loop {
	view := t.watcher.Cache
	preflights := controller.NewLoop("preflight", &preflight.Controller{Cache: view, Executor: t.executor, Sources: t.sources})
	watched := map[*controller.Loop]delays{preflights: {cache.Config: 0, cache.Revision: 0}}
	if t.Prometheus != nil {
		queries := &checkcontroller.Controller{Cache: view, Executor: t.executor, Source: t.Prometheus, Observe: t.Metrics.QueryAnswered}
		loop := controller.NewLoop("query", queries)
		queries.Wake, watched[loop] = loop.Add, delays{cache.Config: 0, cache.Revision: 0}
	}
	steered := func(types.NamespacedName) bool { return false }
	if t.Dynamic != nil {
		steerer := &trafficcontroller.Controller{Cache: view, Executor: t.executor}
		loop := controller.NewLoop("traffic", steerer)
		steerer.Cluster, watched[loop] = trafficcontroller.NewHostCluster(ctx, t.Host, t.Dynamic, t.Metadata, loop.Add), trafficcontroller.Delays
		steered = func(config types.NamespacedName) bool { return len(steerer.Cluster.Labelled(config)) > 0 }
	}
	hasCourse := func(rc *corev1.ReplicationController) bool { return revision.From(rc).HasCourse() }
	t.watcher.Listen(func(kind cache.Kind, config types.NamespacedName) {
		if !slices.ContainsFunc(view.OutlinesOf(config), hasCourse) && !steered(config) {
			return
		}
		for loop, kinds := range watched {
			if delay, watches := kinds[kind]; watches {
				loop.AddAfter(config, delay)
			}
		}
	})
	return slices.Collect(maps.Keys(watched))
}
