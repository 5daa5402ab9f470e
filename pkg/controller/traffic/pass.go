package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/steps"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
)

// pass is one sync. Its Input is empty if the config is gone.
type pass struct {
	rollout.Input
	key      types.NamespacedName
	cache    *cache.Cache
	executor *executor.Executor
	cluster  Cluster

	// canary is the revision whose state has a traffic request, or nil. answer is what to record there.
	canary *revision.Revision
	plan   *release.Plan
	answer revision.Traffic
	// gated says whether the canary's template is to have the readiness gate.
	gated bool

	// exceptions has, by the name of a revision, what to report without holding a rollout up.
	exceptions map[string][]string
	stuck      []*userObject
	events     []rollout.Action
	recheck    time.Duration
}

func (c *Controller) newPass(key types.NamespacedName, in rollout.Input) *pass {
	p := &pass{Input: in, key: key, cache: c.Cache, executor: c.Executor, cluster: budgetedCluster{c.Cluster, c.Executor.Budget}, exceptions: map[string][]string{}}
	p.canary = cmp.Or(traffic.Steerer(in.Revisions), in.Revisions.NewestWhere(func(r *revision.Revision) bool { return r.Phase().Started() && r.Traffic() != nil }))
	if p.canary != nil {
		p.plan, p.answer, p.gated = steps.PlanOf(p.canary), *p.canary.Traffic(), p.canary.Gated()
	}
	return p
}

// waitError says why the traffic cannot be steered yet. Its text is shown in the config's conditions.
type waitError struct {
	text    string
	recheck time.Duration
}

func (o waitError) Error() string { return o.text }

func waitFor(format string, args ...any) error {
	return waitError{fmt.Sprintf(format, args...), userRecheck}
}

func isWait(err error) bool { return errors.As(err, new(waitError)) }

// run goes on after an error, because a pod's readiness must not depend on a Service that cannot be read.
func (p *pass) run(ctx context.Context) (time.Duration, error) {
	own, err := p.handBackUnused(ctx)
	if p.canary != nil {
		err = errors.Join(err, p.serve(ctx))
	}
	err = errors.Join(err, p.sweepOwnServices(ctx, own, err == nil))
	podsErr := p.syncPods(ctx)

	// What has changed is recorded even after an error, since the next pass finds it done.
	writes := p.events
	for _, r := range p.Revisions {
		if next := p.updated(r, err == nil); next != r {
			writes = append(writes, rollout.UpdateRevision{Revision: next})
		}
	}
	return p.recheck, errors.Join(err, podsErr, p.executor.Run(ctx, p.Config, writes...))
}

// serve does what the canary's state asks for, and notes what that waits for.
func (p *pass) serve(ctx context.Context) error {
	err := p.fulfil(ctx)
	if apierror.IsRefusal(err) {
		err = waitFor("%v", err)
	}
	var wait waitError
	if err != nil && !errors.As(err, &wait) {
		return err
	}
	p.answer.WaitsFor = revision.OneLine(wait.text)
	p.recheckAfter(wait.recheck)
	return nil
}

func (p *pass) fulfil(ctx context.Context) error {
	if !p.answer.Steers() {
		if p.gated = p.gated && p.canary.Cancelled(); p.answer.RouteCheck != "" {
			return p.checkRoutes(ctx)
		}
		return p.announceHost(ctx)
	}
	p.recheckAfter(restingRecheck)
	switch aim := traffic.AimOf(p.canary, p.Revisions, p.Pods); {
	case aim.Stable == nil:
		return p.handBack(ctx, aim)
	case aim.Withdraws:
		return p.withdraw(ctx, aim)
	default:
		return p.steer(ctx, aim)
	}
}

// updated returns the revision as this pass leaves it, or r itself. Only a complete pass knows all exceptions.
func (p *pass) updated(r *revision.Revision, complete bool) *revision.Revision {
	stored := r.Traffic()
	if stored == nil && !r.Gated() && !r.LabelsNewPods() {
		return r
	}
	answer, gated := ptr.Deref(stored, revision.Traffic{}), r.Gated() && r.Phase() != revision.Complete
	labels := r.LabelsNewPods() && p.isSelectedByLabel(r.Name)
	if r == p.canary {
		answer, gated = p.answer, p.gated
	}
	if r == p.canary && p.labelsPods() {
		// Pods that have yet to prove healthy must not start with the label.
		labels = r.LabelsNewPods() || !gated || r.Size() > 0 && len(traffic.HealthyPods(r, p.Pods)) >= r.Size()
	}
	if complete {
		answer.Exceptions = revision.OneLine(strings.Join(p.exceptions[r.Name], "; "))
	}
	answered := stored != nil && !reflect.DeepEqual(*stored, answer)
	if !answered && gated == r.Gated() && labels == r.LabelsNewPods() {
		return r
	}
	next := r.Copy()
	next.SetGated(gated)
	next.LabelNewPods(labels)
	if state, _ := r.State(); answered {
		state.Traffic = &answer
		next.SetState(state)
	}
	return next
}

func (p *pass) recheckAfter(delay time.Duration) { p.recheck = controller.Soonest(p.recheck, delay) }

func (p *pass) except(revisionName, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.exceptions[revisionName], text) {
		p.exceptions[revisionName] = append(p.exceptions[revisionName], text)
	}
}

func (p *pass) event(kind, reason, format string, args ...any) {
	p.events = append(p.events, rollout.Event{Type: kind, Reason: reason, Message: fmt.Sprintf(format, args...)})
}
