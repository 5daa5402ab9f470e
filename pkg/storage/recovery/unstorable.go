package recovery

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

// maxRebuiltBytes is over four times what the server encodes into a revision, and fits every store.
const maxRebuiltBytes = 1 << 20

// checkStorable fails if a rebuilt config cannot be stored. Tenants can write revisions, so one may hold anything.
func checkStorable(config *appsv1.DeploymentConfig) error {
	if len(config.Name) > validation.MaxNameLength || len(utilvalidation.IsDNS1123Subdomain(config.Name)) > 0 {
		return fmt.Errorf("%q is no valid name for a config", config.Name)
	}
	encoded, err := json.Marshal(config)
	if len(encoded) > maxRebuiltBytes {
		return fmt.Errorf("the config in it takes %d bytes with its defaults, and the limit is %d", len(encoded), maxRebuiltBytes)
	}
	return err
}

// skip protects the pods of a config that cannot be rebuilt. If the store has an older version, skip pauses it so that
// it rolls nothing back. Otherwise it orphans the revisions so that they are not deleted.
func (r Repairer) skip(ctx context.Context, change repair, reason error, controllers []*corev1.ReplicationController) error {
	config := change.Put
	message := fmt.Sprintf("Not rebuilt from %s: %v. Its pods keep running; apply the config's manifest again",
		revision.Name(config.Name, config.Status.LatestVersion), reason)
	if older := change.Remove; older != nil && older.UID == config.UID {
		paused := older.DeepCopy()
		paused.Spec.Paused, paused.Spec.Replicas, paused.Status.LatestVersion = true, config.Spec.Replicas, config.Status.LatestVersion
		paused.Generation++
		history.Reset(paused)
		_, err := r.swap(ctx, older, paused, warningEvent{reason: reasonSkipped, message: message + ", and then resume it"})
		return err
	}
	for _, rc := range controllers {
		if ownership.BelongsTo(rc, config) {
			if err := r.orphan(ctx, rc); err != nil {
				return fmt.Errorf("releasing %s/%s from its owner: %w", rc.Namespace, rc.Name, err)
			}
		}
	}
	recordEvent(ctx, r.Host, config, warningEvent{reason: reasonSkipped, message: message})
	return nil
}

func (r Repairer) orphan(ctx context.Context, rc *corev1.ReplicationController) error {
	controllers := r.Host.CoreV1().ReplicationControllers(rc.Namespace)
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := controllers.Get(ctx, rc.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		ownership.Disown(live)
		_, err = controllers.Update(ctx, live, metav1.UpdateOptions{})
		return err
	})
	// An admission rule of one namespace must not keep the server from starting for all.
	if apierrors.IsNotFound(err) || apierror.IsRefusal(err) {
		klog.FromContext(ctx).Error(err, "Cannot release a revision from its owner", "revision", klog.KObj(rc))
		return nil
	}
	return err
}
