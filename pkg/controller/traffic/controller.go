// Package traffic gives a revision its own Service, steers the user's Service and HTTPRoute as its rollout asks, and
// hands both back. It records on the revision what is in effect.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

const (
	// Poll: no event fires for endpoints, or for a user's object that has no label of ours yet.
	endpointsRecheck = 250 * time.Millisecond
	userRecheck      = 2 * time.Second
)

// Controller is the traffic controller.
type Controller struct {
	Cache    *cache.Cache
	Executor *executor.Executor
	Cluster  Cluster
}

var _ controller.Syncer = (*Controller)(nil)

// Delays maps each watched kind to the delay between its change and the sync.
var Delays = map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0, cache.Pod: 100 * time.Millisecond}

// waitError says why the traffic cannot be steered yet. Its text is shown in the config's conditions.
type waitError struct {
	text    string
	recheck time.Duration
}

func (o waitError) Error() string { return o.text }

func waitFor(format string, args ...any) error {
	return waitError{fmt.Sprintf(format, args...), userRecheck}
}

// Sync steers for the config's current rollout, and cleans up after earlier ones. The config need not exist.
func (c *Controller) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if config := c.Cache.Config(key); config == nil || config.DeletionTimestamp != nil {
		return c.sweep(ctx, key, nil)
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		if in.Forged() {
			return 0, nil // The update that puts the revision right requeues the config.
		}
		r := cmp.Or(traffic.Steerer(in.Revisions), in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Phase().Started() && r.Traffic() != nil }))
		if r == nil {
			return c.sweep(ctx, key, nil)
		}
		p := &pass{Input: in, cluster: c.budgeted(), canary: r, plan: steps.PlanOf(r), answer: *r.Traffic()}
		recheck, err := c.serve(ctx, p)
		if err != nil {
			return 0, err
		}
		after, err := c.sweep(ctx, key, p.inUse())
		return min(cmp.Or(recheck, after), cmp.Or(after, recheck)), err
	})
}

func (c *Controller) serve(ctx context.Context, p *pass) (recheck time.Duration, _ error) {
	err := p.run(ctx)
	var met waitError
	if apierror.IsRefusal(err) {
		err = waitFor("%v", err)
	}
	if errors.As(err, &met) {
		err = nil
	}
	if err == nil {
		p.answer.WaitsFor = revision.OneLine(met.text)
	}
	// What has changed is recorded even after an error, since the next pass finds it done.
	writes := p.events
	if state, _ := p.canary.State(); !reflect.DeepEqual(*state.Traffic, p.answer) {
		answered := p.canary.Copy()
		state.Traffic = &p.answer
		answered.SetState(state)
		writes = append(writes, rollout.UpdateRevision{Revision: answered})
	}
	return met.recheck, errors.Join(err, c.Executor.Run(ctx, p.Config, writes...))
}

// sweep hands back the user's objects that no rollout uses, and then deletes the unused Services of revisions.
func (c *Controller) sweep(ctx context.Context, key types.NamespacedName, inUse []Object) (after time.Duration, _ error) {
	var own []*unstructured.Unstructured
	for _, object := range c.Cluster.Labelled(key) {
		if slices.Contains(inUse, object) {
			continue
		}
		found, err := c.Cluster.Get(ctx, key.Namespace, object)
		switch {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return 0, err
		}
		u := asUserObject(found)
		restored := isRestoredOwnService(found) || u.record.UID != u.GetUID() && (u.record.UID != "" || restore.Labelled(u))
		switch left := u.GetCreationTimestamp().Add(restore.LongestWait).Sub(c.Cache.Now()); {
		case cmp.Or(u.record.Config, u.GetLabels()[traffic.ConfigLabel]) != key.Name:
		case restored && left > 0 && c.Cache.Config(key) == nil:
			// Its config may be restored next. Handed back, it would send requests to a revision that awaits approval.
			after = max(after, left)
		case u.record.Config == "" && isOwnService(found), isRestoredOwnService(found):
			own = append(own, found)
		default:
			if err := u.handBack(ctx, c.budgeted()); err != nil {
				return 0, err
			}
		}
	}
	for _, service := range own {
		left, err := retire(ctx, c.Cluster, service, c.Cache.Now())
		if err != nil {
			return 0, err
		}
		after = max(after, left)
	}
	return after, nil
}

func (c *Controller) budgeted() Cluster { return budgetedCluster{c.Cluster, c.Executor.Budget} }

// budgetedCluster bounds the updates of an object that a webhook changes back each time. An update to a new value never waits.
type budgetedCluster struct {
	Cluster
	budget *writebudget.Budget
}

func (c budgetedCluster) Update(ctx context.Context, object *unstructured.Unstructured) (written *unstructured.Unstructured, _ error) {
	write := writebudget.Write{Namespace: object.GetNamespace(), Object: object.GetUID(), Milestone: string(asUserObject(object).record.Written), Bytes: len(traffic.Encode(object))}
	err := c.budget.Do(write, func() (err error) {
		written, err = c.Cluster.Update(ctx, object)
		return err
	})
	return written, err
}
