package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
)

// Repairer repairs one store. Every write is conditional, so other replicas may be serving meanwhile.
type Repairer struct {
	Host    kubernetes.Interface
	Configs configstore.Store
	// SameCluster says that the store's content was written in this cluster.
	SameCluster bool
	// Deleted, if set, reports whether a user deleted this config recently. It is not rebuilt from revisions that await garbage collection.
	Deleted func(context.Context, types.UID) (bool, error)
}

// RepairAll makes every repair, for a store that is known to be behind. Beyond what RebuildMissing does, it takes
// the replicas from the revisions, and removes the configs whose revisions are gone.
func (r Repairer) RepairAll(ctx context.Context) error {
	_, err := r.run(ctx, func(repair) bool { return true })
	return err
}

// RebuildMissing rebuilds only the configs that have newer revisions than the store knows of, and returns their number.
// It is safe on a store that is current.
func (r Repairer) RebuildMissing(ctx context.Context) (int64, error) {
	return r.run(ctx, func(change repair) bool {
		stored, live := change.Remove, change.Put
		switch {
		case stored == nil || live == nil:
			return stored == nil
		case stored.UID != live.UID:
			return stored.CreationTimestamp.Before(&live.CreationTimestamp)
		}
		return stored.Status.LatestVersion < live.Status.LatestVersion
	})
}

func (r Repairer) run(ctx context.Context, wanted func(repair) bool) (int64, error) {
	all, err := r.Configs.List(ctx)
	if err != nil {
		return 0, err
	}
	stored := map[string][]*appsv1.DeploymentConfig{}
	for _, config := range all {
		stored[config.Namespace] = append(stored[config.Namespace], config)
	}
	var (
		group   errgroup.Group
		changed atomic.Int64
	)
	group.SetLimit(configstore.Writers)
	repairNamespace := func(namespace string, controllers []*corev1.ReplicationController) {
		for _, change := range plan(observed{Stored: stored[namespace], Controllers: controllers, SameCluster: r.SameCluster}) {
			if !wanted(change) {
				continue
			}
			group.Go(func() error {
				applied, err := r.apply(ctx, change, controllers)
				if applied {
					changed.Add(1)
				}
				return err
			})
		}
		delete(stored, namespace)
	}
	if err = eachNamespace(ctx, r.Host, repairNamespace); err == nil {
		for namespace := range stored {
			repairNamespace(namespace, nil)
		}
	}
	err = errors.Join(err, group.Wait())
	return changed.Load(), err
}

// eachNamespace visits one namespace's revisions at a time, to bound memory. It relies on the host listing by namespace.
func eachNamespace(ctx context.Context, host kubernetes.Interface, visit func(string, []*corev1.ReplicationController)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return host.CoreV1().ReplicationControllers(metav1.NamespaceAll).List(ctx, options)
	})
	pages.PageBufferSize = 1
	var controllers []*corev1.ReplicationController
	err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel}, func(object runtime.Object) error {
		rc := object.(*corev1.ReplicationController)
		if len(controllers) > 0 && controllers[0].Namespace != rc.Namespace {
			visit(controllers[0].Namespace, controllers)
			controllers = nil
		}
		controllers = append(controllers, rc)
		return nil
	})
	if err == nil && len(controllers) > 0 {
		visit(controllers[0].Namespace, controllers)
	}
	return err
}

func (r Repairer) apply(ctx context.Context, change repair, controllers []*corev1.ReplicationController) (applied bool, err error) {
	config := cmp.Or(change.Put, change.Remove)
	if change.Put != nil && (change.Remove == nil || change.Remove.UID != config.UID) && r.Deleted != nil {
		if deleted, err := r.Deleted(ctx, config.UID); deleted || err != nil {
			return false, err
		}
	}
	if change.Put != nil {
		if reason := checkStorable(change.Put); reason != nil {
			return false, r.skip(ctx, change, reason, controllers)
		}
	}
	return r.swap(ctx, change.Remove, change.Put, warningEvent{reason: reasonRecovered, message: change.Message})
}

func (r Repairer) swap(ctx context.Context, old, replacement *appsv1.DeploymentConfig, outcome warningEvent) (applied bool, err error) {
	config := cmp.Or(replacement, old)
	err = r.Configs.Swap(ctx, old, replacement)
	if errors.Is(err, configstore.ErrChanged) || errors.Is(err, configstore.ErrNoNamespace) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", configstore.Key(config), err)
	}
	recordEvent(ctx, r.Host, config, outcome)
	return true, nil
}
