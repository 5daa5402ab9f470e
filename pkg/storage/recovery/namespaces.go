package recovery

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
)

// NamespaceUIDs holds the UID that each namespace had when configs were stored in it.
// The UID is empty if the configs came from another cluster before their namespace existed here.
type NamespaceUIDs map[string]types.UID

// DropDeletedNamespaces removes the configs of namespaces that were deleted while no server was running.
// It returns the UIDs to remember for the namespaces that still have configs.
func (r Repairer) DropDeletedNamespaces(ctx context.Context, remembered NamespaceUIDs) (NamespaceUIDs, error) {
	configs, err := r.Configs.List(ctx)
	if err != nil {
		return nil, err
	}
	list, err := r.Host.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	live, current := map[string]corev1.Namespace{}, NamespaceUIDs{}
	for _, namespace := range list.Items {
		live[namespace.Name] = namespace
	}
	for _, config := range configs {
		dropped := false
		if r.SameCluster && outlivedNamespace(config, live[config.Namespace], remembered) {
			if dropped, err = r.dropUnlessRunning(ctx, config); err != nil {
				return nil, err
			}
		}
		if !dropped {
			current[config.Namespace] = live[config.Namespace].UID
		}
	}
	return current, nil
}

// outlivedNamespace reports whether the config's namespace was deleted. live is the zero Namespace if none exists now.
func outlivedNamespace(config *appsv1.DeploymentConfig, live corev1.Namespace, remembered NamespaceUIDs) bool {
	if uid, known := remembered[config.Namespace]; known {
		return uid != "" && uid != live.UID
	}
	// Release 0.1.0 stored no UIDs, so compare ages. That alone proves nothing, because a config restored into
	// a new cluster is older than its namespace too.
	return live.UID == "" || config.CreationTimestamp.Before(&live.CreationTimestamp) && HadRevisions(config)
}

// dropUnlessRunning deletes a config unless it owns revisions, as it does if its namespace was restored from a backup.
func (r Repairer) dropUnlessRunning(ctx context.Context, config *appsv1.DeploymentConfig) (bool, error) {
	list, err := r.Host.CoreV1().ReplicationControllers(config.Namespace).List(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel})
	if err != nil {
		return false, err
	}
	for i := range list.Items {
		if ownership.BelongsTo(&list.Items[i], config) {
			return false, nil
		}
	}
	if err = r.Configs.Swap(ctx, config, nil); errors.Is(err, configstore.ErrChanged) {
		return false, nil
	}
	klog.FromContext(ctx).Info("Removing a config whose namespace was deleted", "config", klog.KObj(config))
	return true, err
}
