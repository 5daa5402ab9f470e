package trigger

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	triggers "github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Store changes stored configs, and leaves their managed fields with the present managers.
type Store interface {
	// Edit writes directly.
	Edit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig) error) (*appsv1.DeploymentConfig, error)
	// Submit writes through admission and audit, and Rehearse does so as a dry run.
	Submit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig)) (*appsv1.DeploymentConfig, error)
	Rehearse(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig)) error
}

// The reasons of the condition TriggerRefused.
const (
	ReasonImageChange = "ImageChange"
	ReasonReload      = "Reload"
)

const (
	// rolloutWrites is roughly what a rollout writes, in multiples of its config's size. Rollouts never wait for the write budget,
	// so the trigger that starts one is charged for it.
	rolloutWrites = 16
	// refusalRetry is how often a refused write is tried again.
	refusalRetry = 10 * time.Second
)

// Writer stores what one kind of trigger has found.
type Writer struct {
	Cache  *cache.Cache
	Store  Store
	Budget *writebudget.Budget
	// Reason is ReasonImageChange or ReasonReload.
	Reason string

	refusedAt controller.PerConfig[time.Time]
}

func (w *Writer) forget(key types.NamespacedName) { w.refusedAt.Forget(key) }

// store applies a change to the stored config. One that fires the trigger passes admission, as a user's update does.
// If admission refuses it, store reports that in the conditions, and returns when to try again.
func (w *Writer) store(ctx context.Context, in rollout.Input, record func(*appsv1.DeploymentConfig), fires func(changed *appsv1.DeploymentConfig) bool) (retry time.Duration, _ error) {
	cached, key := in.Config, cache.KeyOf(in.Config)
	change := func(config *appsv1.DeploymentConfig) {
		if config.UID != cached.UID {
			return
		}
		if record(config); config.Status.Condition(appsv1.DeploymentTriggerRefused).Reason == w.Reason {
			config.Status.RemoveCondition(appsv1.DeploymentTriggerRefused)
		}
	}
	changed := cached.DeepCopy()
	if change(changed); !fires(changed) {
		w.forget(key)
		return 0, w.edit(ctx, cached, change)
	}
	if wait := w.refusedAt.Get(key).Add(refusalRetry).Sub(in.Now); wait > 0 {
		return wait, nil
	}
	var refusal error
	err := w.Budget.Do(writebudget.Write{Namespace: key.Namespace, Object: cached.UID, Part: "trigger", Bytes: changed.Size() * rolloutWrites}, func() error {
		err := w.submit(ctx, key, change)
		// A webhook that cannot be reached is an internal error, and the user has to hear of that too.
		if apierror.IsRefusal(err) || apierrors.IsInternalError(err) {
			refusal = err
		}
		return err
	})
	if refusal == nil {
		return 0, apierror.IgnoreNotFound(err)
	}
	w.refusedAt.Set(key, in.Now)
	return refusalRetry, w.edit(ctx, cached, func(config *appsv1.DeploymentConfig) {
		if other := config.Status.Condition(appsv1.DeploymentTriggerRefused).Reason; other == "" || other == w.Reason {
			config.Status.SetCondition(appsv1.DeploymentCondition{
				Type: appsv1.DeploymentTriggerRefused, Status: corev1.ConditionTrue, Reason: w.Reason,
				Message: revision.OneLine("a trigger cannot start its rollout, and tries again: " + refusal.Error()),
			}, in.Now)
		}
	})
}

func (w *Writer) submit(ctx context.Context, key types.NamespacedName, change func(*appsv1.DeploymentConfig)) error {
	// A reload replaces the pods, but leaves the template as it is. So ask admission about the restart that it amounts to.
	if w.Reason == ReasonReload {
		if err := w.Store.Rehearse(ctx, key, func(config *appsv1.DeploymentConfig) { triggers.Restart(config, w.Cache.Now()) }); err != nil {
			return err
		}
	}
	written, err := w.Store.Submit(ctx, key, change)
	if err == nil {
		w.Cache.WroteConfig(written)
	}
	return err
}

// edit makes a change that starts no rollout, unless it makes no difference to the cached config.
func (w *Writer) edit(ctx context.Context, cached *appsv1.DeploymentConfig, change func(*appsv1.DeploymentConfig)) error {
	changed := cached.DeepCopy()
	if change(changed); equality.Semantic.DeepEqual(changed, cached) {
		return nil
	}
	write := writebudget.Write{Namespace: cached.Namespace, Object: cached.UID, Part: "trigger's record", Bytes: changed.Size()}
	return apierror.IgnoreNotFound(w.Budget.Do(write, func() error {
		written, err := w.Store.Edit(ctx, cache.KeyOf(cached), func(config *appsv1.DeploymentConfig) error {
			// On a newer config the same change might fire the trigger, so it is planned again.
			if config.ResourceVersion != cached.ResourceVersion {
				return apierrors.NewConflict(appsv1.Resource("deploymentconfigs"), config.Name, errors.New("the cache does not show its last change yet"))
			}
			change(config)
			return nil
		})
		if err == nil {
			w.Cache.WroteConfig(written)
		}
		return err
	}))
}
