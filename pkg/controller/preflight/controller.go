// Package preflight answers a preflight's question whether all that the new pods refer to exists.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// recheck is the requeue while something is missing. Claims are not watched.
const recheck = 2 * time.Second

// Controller records the answer on the revision.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Sources  configcopy.Store
}

var _ controller.Syncer = (*Controller)(nil)

func asks(r *revision.Revision) bool {
	state, _ := r.State()
	return state.Preflight != nil && !state.Preflight.Verified && r.Phase().Active() && r.Phase() != revision.New
}

// Sync looks for the objects of a revision that waits for them.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		target := in.Revisions.Newest()
		if target == nil || !asks(target) {
			return 0, nil
		}
		missing, err := c.firstMissing(ctx, target)
		if err != nil {
			return 0, err
		}
		state, _ := target.State()
		if missing != "" && missing == state.Preflight.Missing {
			return recheck, nil
		}
		state.Preflight.Verified, state.Preflight.Missing, target = missing == "", missing, target.Copy()
		target.SetState(state)
		return 0, c.Executor.Run(ctx, in.Config, rollout.UpdateRevision{Revision: target})
	})
}

func (c *Controller) firstMissing(ctx context.Context, r *revision.Revision) (string, error) {
	required := references.Required(r.Spec.Template)
	for _, source := range references.Sorted(required) {
		if !required[source] {
			continue
		}
		if _, err := configcopy.Read(ctx, c.Sources, r.Namespace, r.Spec.Template, source); err != nil {
			return absence(source.String(), err)
		}
	}
	for _, secret := range references.DriverSecrets(r.Spec.Template) {
		if _, err := c.Sources.Get(ctx, r.Namespace, secret); err != nil {
			return absence(secret.String(), err)
		}
	}
	for _, name := range references.Claims(r.Spec.Template) {
		claim, err := c.Executor.Host.CoreV1().PersistentVolumeClaims(r.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return absence("PersistentVolumeClaim "+name, err)
		}
		if claim.DeletionTimestamp != nil {
			return "the PersistentVolumeClaim " + name + " is being deleted", nil
		}
	}
	return "", nil
}

func absence(object string, err error) (string, error) {
	var missing configcopy.MissingError
	switch isMissing := errors.As(err, &missing); {
	case isMissing && missing.Key != "":
		return revision.OneLine(fmt.Sprintf("the %s has no key %s", object, missing.Key)), nil
	case isMissing || apierrors.IsNotFound(err):
		return revision.OneLine("the " + object + " does not exist"), nil
	case apierrors.IsForbidden(err):
		return revision.OneLine(fmt.Sprintf("the server cannot look for the %s: %v", object, err)), nil
	}
	return "", err
}
