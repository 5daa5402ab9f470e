package apiserver

import (
	"context"
	"fmt"

	"go.etcd.io/etcd/client/v3/concurrency"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/manager"
	"github.com/dc-apiserver/dc-apiserver/pkg/recovery"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/deploymentconfig"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// recoveryLockSeconds is how long the lock outlives a replica that dies while it recovers.
const recoveryLockSeconds = 10

// recoverConfigs brings a new or restored store in line with the cluster. The origin is written last,
// so a recovery that is interrupted starts again.
func (o *Options) recoverConfigs(ctx context.Context, host *hostCluster, s *store, storage *deploymentconfig.Storage) error {
	asked := o.Recover || s.embedded != nil && s.embedded.Restored()
	if origin, err := s.origin(ctx); err != nil || origin != "" && !asked {
		return err
	}
	// A replica that came late must not bring back what a user has deleted through a faster one.
	session, err := concurrency.NewSession(s.client, concurrency.WithContext(ctx), concurrency.WithTTL(recoveryLockSeconds))
	if err != nil {
		return err
	}
	defer session.Close()
	if err := concurrency.NewMutex(session, s.originKey+"-lock").Lock(ctx); err != nil {
		return err
	}
	origin, err := s.origin(ctx)
	if err != nil || origin != "" && !asked {
		return err
	}

	cluster, err := host.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := repair(ctx, host.client, storage, origin == cluster.UID); err != nil {
		return err
	}
	if _, err := s.client.Put(ctx, s.originKey, string(cluster.UID)); err != nil || s.embedded == nil {
		return err
	}
	return s.embedded.Recovered()
}

func repair(ctx context.Context, host kubernetes.Interface, storage *deploymentconfig.Storage, sameCluster bool) (err error) {
	facts := recovery.Facts{SameCluster: sameCluster}
	if facts.Stored, err = storage.Stored(ctx); err != nil {
		return err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return host.CoreV1().ReplicationControllers(metav1.NamespaceAll).List(ctx, options)
	})
	err = pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel}, func(object runtime.Object) error {
		facts.Controllers = append(facts.Controllers, object.(*corev1.ReplicationController))
		return nil
	})
	if err != nil {
		return err
	}

	var group errgroup.Group
	group.SetLimit(16)
	for _, change := range recovery.Plan(facts) {
		group.Go(func() error {
			write, config := storage.Overwrite, change.Put
			if config == nil {
				write, config = storage.Erase, change.Remove
			}
			if err := write(ctx, config); err != nil {
				return fmt.Errorf("%s/%s: %w", config.Namespace, config.Name, err)
			}
			announce(ctx, host, config, change.Message)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The first list that a client gets may come from the watch cache.
	_, err = storage.Stored(ctx)
	return err
}

// announce writes the event itself, because a recorder drops what does not fit in its queue.
func announce(ctx context.Context, host kubernetes.Interface, config *appsv1.DeploymentConfig, message string) {
	now := metav1.Now()
	_, err := host.CoreV1().Events(config.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: config.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: appsv1.SchemeGroupVersion.String(), Kind: appsv1.ConfigKind.Kind, Namespace: config.Namespace, Name: config.Name, UID: config.UID,
		},
		Type: corev1.EventTypeWarning, Reason: "Recovered", Message: message, Source: corev1.EventSource{Component: manager.Component},
		Count: 1, FirstTimestamp: now, LastTimestamp: now,
	}, metav1.CreateOptions{})
	klog.FromContext(ctx).Info("Recovered a config", "config", klog.KObj(config), "change", message, "eventSent", err == nil)
}
