package manager

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	checkcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/check"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/preflight"
	trafficcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/checks"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// releaseLoops returns the controllers for preflights, queries and traffic. Configs that use none of these are never queued for them.
func (t *term) releaseLoops(ctx context.Context) []*controller.Loop {
	preflights := controller.NewLoop("preflight", &preflight.Controller{Cache: t.cache, Executor: t.executor, Sources: t.sources})
	queries := &checkcontroller.Controller{Cache: t.cache, Executor: t.executor, Sources: checks.Sources{Prometheus: t.Prometheus, Pods: checkcontroller.NewProber()}, Observe: t.Metrics.CountCheck}
	queryLoop := controller.NewLoop("query", queries)
	queries.Wake = queryLoop.Add
	traffic := &trafficcontroller.Controller{Cache: t.cache, Executor: t.executor}
	trafficLoop := controller.NewLoop("traffic", traffic)
	traffic.Cluster = trafficcontroller.NewHostCluster(ctx, t.Host, t.Dynamic, t.Metadata, trafficLoop.Add)

	atOnce := delays{cache.Config: 0, cache.Revision: 0}
	watched := map[*controller.Loop]delays{preflights: atOnce, queryLoop: atOnce, trafficLoop: trafficcontroller.Delays}
	hasOptions := func(rc *corev1.ReplicationController) bool { return revision.From(rc).HasOptions() }
	t.watcher.Listen(func(kind cache.Kind, config types.NamespacedName) {
		if !slices.ContainsFunc(t.cache.OutlinesOf(config), hasOptions) && len(traffic.Cluster.Labelled(config)) == 0 {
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

// policyLoop returns the controller that writes the policies' status. Call it after all listeners have been added.
func (t *term) policyLoop(ctx context.Context) *controller.Loop {
	loop := controller.NewLoop("policy", t.Policies)
	t.Policies.OnChange(ctx, func(name string) {
		t.watcher.PoliciesChanged(metav1.NamespaceAll)
		loop.Add(types.NamespacedName{Name: name})
	})
	// A namespace's labels decide which policies select it.
	changed := func(namespace any) { t.watcher.PoliciesChanged(namespace.(*corev1.Namespace).Name) }
	listen(ctx, t.Namespaces, toolscache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, namespace any) { changed(namespace) }})
	return loop
}
