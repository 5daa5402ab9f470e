package traffic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// withdrawalPatience is how long going back waits for the endpoints and the gateway to confirm. Newer rollouts wait meanwhile.
const withdrawalPatience = time.Minute

// pass is one sync for the revision whose state has a traffic request.
type pass struct {
	rollout.Input
	cluster Cluster
	canary  *revision.Revision
	plan    *release.Plan

	answer revision.Traffic
	events []rollout.Action
}

// inUse lists what the sweep has to leave alone.
func (p *pass) inUse() []Object {
	if !p.answer.Steers() {
		return []Object{serviceNamed(p.canary.Name)}
	}
	return []Object{serviceNamed(p.canary.Name), serviceNamed(p.plan.Service), routeOf(p.plan)}
}

func (p *pass) run(ctx context.Context) error {
	if !p.answer.Steers() {
		return p.announceHost(ctx)
	}
	switch aim := traffic.AimOf(p.canary, p.Revisions, p.Pods); {
	case aim.Stable == nil:
		return p.handBack(ctx)
	case aim.Withdraws:
		return p.withdraw(ctx, aim.Stable)
	default:
		return p.steer(ctx, aim)
	}
}

// announceHost creates the revision's own Service, and records its address once it has endpoints.
func (p *pass) announceHost(ctx context.Context) error {
	host, err := p.provideOwnService(ctx)
	if err != nil || len(traffic.ReadyPods(p.canary, p.Pods)) == 0 {
		return err
	}
	if err := p.awaitEndpoints(ctx, p.canary.Name, p.canary); err != nil {
		return err
	}
	p.answer.Host = host
	return nil
}

// steer never changes the Service's pods while the route gives it a share. So the Service moves to the canary after the route, and back before it.
func (p *pass) steer(ctx context.Context, aim traffic.Aim) error {
	unreachable := p.announceHost(ctx)
	if unreachable != nil && !errors.As(unreachable, new(waitError)) {
		return unreachable
	}
	split := p.split()
	if unreachable == nil && aim.CanaryServes {
		split.Percent, split.Header = aim.Percent, p.plan.Header
	} else if !aim.StableServes && aim.CanaryServes {
		aim.Stable = p.canary // The canary's own Service has no endpoints yet, so pin the user's Service to it.
	}
	route, err := p.route(ctx)
	if err != nil {
		return err
	}
	service, live, err := p.service(ctx, p.canary)
	if err != nil {
		return err
	}

	first, last := aim.Stable, aim.Stable
	if split.Percent == 100 {
		hasAll := ptr.Deref(p.answer.Steered, 0) == 100 || live.Spec.Selector[revision.PodRevisionLabel] == p.canary.Name
		if last = p.canary; route == nil || !aim.StableServes || hasAll {
			first = last
		}
	}
	if err := p.pin(ctx, service, first); err != nil {
		return err
	}
	if route != nil {
		if err := p.weigh(ctx, route, split); err != nil {
			return err
		}
	}
	if last != first {
		if err := p.pin(ctx, service, last); err != nil {
			return err
		}
	}
	p.answer.StandIn = aim.Stable != p.canary && aim.Stable != p.Revisions.Serving()
	percent := split.Percent
	if last == p.canary {
		percent = 100
	}
	if ptr.Deref(p.answer.Steered, -1) != percent || p.answer.Withdrawn {
		p.answer.Steered, p.answer.SteeredAt, p.answer.Withdrawn = &percent, p.Now, false
		p.event(corev1.EventTypeNormal, "TrafficSteered", "%s gets %d%% of the traffic", p.canary.Name, percent)
	}
	return unreachable
}

// withdraw takes all requests from a revision that has failed. An object that cannot be steered any more is handed back.
func (p *pass) withdraw(ctx context.Context, stable *revision.Revision) error {
	state, _ := p.canary.State()
	impatient := func(err error) error {
		if errors.As(err, new(waitError)) && p.Now.Sub(state.EndedAt) >= withdrawalPatience {
			return nil
		}
		return err
	}
	service, _, err := p.service(ctx, stable)
	if errors.As(err, new(waitError)) {
		_, err = p.handBackIfOurs(ctx, serviceNamed(p.plan.Service))
	} else if err == nil {
		err = impatient(p.pin(ctx, service, stable))
	}
	if err != nil {
		return err
	}
	route, err := p.handBackIfOurs(ctx, routeOf(p.plan))
	if err == nil && route != nil && !p.answer.Withdrawn {
		err = impatient(p.awaitGateway(route))
	}
	if err == nil && !p.answer.Withdrawn {
		p.answer.Steered, p.answer.SteeredAt, p.answer.Withdrawn = new(0), p.Now, true
		p.event(corev1.EventTypeNormal, "TrafficSteered", "All traffic is back on %s", stable.Name)
	}
	return err
}

func (p *pass) handBack(ctx context.Context) error {
	for _, object := range []Object{serviceNamed(p.plan.Service), routeOf(p.plan)} {
		if _, err := p.handBackIfOurs(ctx, object); err != nil {
			return err
		}
	}
	// A rollout that goes on has nothing more to wait for.
	p.answer.HandedBackAt, p.answer.Steered = p.Now, new(100)
	return nil
}

// handBackIfOurs returns the object, or nil if there is none.
func (p *pass) handBackIfOurs(ctx context.Context, object Object) (*userObject, error) {
	if object.Name == "" {
		return nil, nil
	}
	found, err := p.cluster.Get(ctx, p.Config.Namespace, object)
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && p.answer.Steered == nil:
		return nil, nil
	case err != nil:
		return nil, err
	}
	u := asUserObject(found)
	if u.record.Config != p.Config.Name {
		return u, nil
	}
	return u, u.handBack(ctx, p.cluster)
}

func (p *pass) split() traffic.Split {
	return traffic.Split{Namespace: p.Config.Namespace, Service: p.plan.Service, Canary: p.canary.Name}
}

// pin has the user's Service select one revision, and fails until its endpoints follow.
func (p *pass) pin(ctx context.Context, service *userObject, to *revision.Revision) error {
	original := service.original()
	if err := p.set(ctx, service, original, traffic.Encode(traffic.Pin(traffic.Decode[traffic.Selector](original), to))); err != nil {
		return err
	}
	return p.awaitEndpoints(ctx, service.GetName(), to)
}

// weigh writes the route, and fails until its gateways have accepted that.
func (p *pass) weigh(ctx context.Context, route *userObject, split traffic.Split) error {
	original := route.original()
	rules := original
	if split.Percent > 0 || split.Header != "" {
		rules = p.plan.Router.Steer(split, original)
	}
	if err := p.set(ctx, route, original, rules); err != nil {
		return err
	}
	return p.awaitGateway(route)
}

func (p *pass) set(ctx context.Context, u *userObject, original, value json.RawMessage) error {
	replaced, moves := u.edited() || u.record.Config == "" && p.answer.Steered != nil, !bytes.Equal(value, u.live())
	next := record{Config: p.Config.Name, Revision: p.canary.Name, Service: p.plan.Service, UID: u.GetUID(), Original: original, Written: value}
	if moves && p.answer.Steered != nil {
		p.answer.SteeredAt = p.Now // The drain starts anew.
	}
	if err := u.write(ctx, p.cluster, next, true); err != nil {
		return err
	}
	if replaced {
		p.event(corev1.EventTypeWarning, "TrafficOverwritten", "The %s was changed during the rollout of %s; it is steered again, and will be handed back in that new form", u, p.canary.Name)
	}
	return nil
}

func (p *pass) awaitGateway(u *userObject) error {
	if err := p.plan.Router.Accepted(p.split(), u.Unstructured); err != nil {
		return waitFor("%v", err)
	}
	return nil
}

// awaitEndpoints fails until the Service leads to a ready pod of this revision, if one has an address, and to no other revision's.
func (p *pass) awaitEndpoints(ctx context.Context, service string, r *revision.Revision) error {
	ready, err := p.cluster.ReadyEndpoints(ctx, r.Namespace, service)
	if err != nil {
		return err
	}
	addressed := slices.DeleteFunc(traffic.ReadyPods(r, p.Pods), func(pod *corev1.Pod) bool { return pod.Status.PodIP == "" })
	if len(addressed) > 0 && !slices.ContainsFunc(addressed, func(pod *corev1.Pod) bool { return ready.Has(pod.UID) }) ||
		slices.ContainsFunc(p.Pods, func(pod *corev1.Pod) bool { return ready.Has(pod.UID) && !r.Runs(pod) }) {
		return waitError{fmt.Sprintf("the endpoints of the Service %s have yet to be the pods of %s", service, r.Name), endpointsRecheck}
	}
	return nil
}

func (p *pass) event(kind, reason, format string, args ...any) {
	p.events = append(p.events, rollout.Event{Type: kind, Reason: reason, Message: fmt.Sprintf(format, args...)})
}
