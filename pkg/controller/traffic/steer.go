package traffic

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
)

// withdrawalPatience is how long going back waits for the endpoints and the gateway to confirm. Newer rollouts wait meanwhile.
const withdrawalPatience = time.Minute

// steer gives the canary its share. Until its own Service has endpoints, that share is zero.
func (p *pass) steer(ctx context.Context, aim traffic.Aim) error {
	unreachable := p.announceHost(ctx)
	if unreachable != nil && !isWait(unreachable) {
		return unreachable
	}
	split := p.split()
	if unreachable == nil && aim.CanaryServes {
		split.Percent, split.Header = aim.Percent, p.plan.Header
	}
	service, err := p.service(ctx, p.canary)
	if err != nil {
		return err
	}
	if split.Percent == 100 && !aim.Gated {
		err = p.giveAll(ctx, service, split)
	} else {
		err = p.giveShare(ctx, service, split, aim)
	}
	if err != nil {
		return err
	}

	p.answer.StandIn = aim.Stable != p.Revisions.Serving()
	if ptr.Deref(p.answer.Steered, -1) != split.Percent || p.answer.Withdrawn {
		p.answer.Steered, p.answer.SteeredAt, p.answer.Withdrawn = &split.Percent, p.Now, false
		p.event(corev1.EventTypeNormal, "TrafficSteered", "%s gets %d%% of the traffic", p.canary.Name, split.Percent)
	}
	return unreachable
}

// giveShare keeps the canary out of the user's Service, so that only the routes' weights lead to it.
func (p *pass) giveShare(ctx context.Context, service *userService, split traffic.Split, aim traffic.Aim) (err error) {
	if p.gateIsNotEnough(service, aim.Stable) {
		err = p.narrow(ctx, service, aim.Stable)
	} else {
		err = p.release(ctx, service.userObject)
	}
	if err == nil && p.isStuckOn(p.canary.Name) {
		err = waitFor("the traffic of an earlier attempt has yet to be handed back")
	}
	if err == nil && aim.Gated {
		err = p.closeGate(ctx, service, aim.Stable)
	}
	if err != nil {
		return err
	}
	return p.weighRoutes(ctx, split)
}

// closeGate gates the canary's template, and replaces the pods that an earlier step has started without a gate.
func (p *pass) closeGate(ctx context.Context, service *userService, stable *revision.Revision) error {
	if !p.gated {
		if err := p.awaitEndpoints(ctx, service.GetName(), stable, nil); err != nil {
			return err
		}
		p.gated = true
	}
	observed := p.canary.Gated() && p.canary.Status.ObservedGeneration >= p.canary.Generation
	if observed {
		for _, pod := range p.ungatedPods() {
			if err := p.executor.DeletePod(ctx, rollout.DeletePod{Pod: pod}); err != nil {
				return err
			}
		}
	}
	switch {
	case p.answer.Steered != nil:
		return nil
	case !observed || len(p.ungatedPods()) > 0 || int(p.canary.Status.Replicas) > len(p.podsOf(p.canary)):
		return waitFor("the pods of %s have yet to get their readiness gate", p.canary.Name)
	}
	return p.awaitEndpoints(ctx, service.GetName(), stable, p.canary.Runs)
}

// giveAll moves the routes first and the Service last, so that the Service's pods never change while a route gives it a share.
func (p *pass) giveAll(ctx context.Context, service *userService, split traffic.Split) error {
	whyNoPin, err := p.whyNoPin(ctx, service)
	if err == nil && whyNoPin == "" {
		err = p.weighRoutes(ctx, split)
	}
	if err != nil {
		return err
	}
	p.gated = false
	// Once the Service is pinned, a pod that replaces another is no reason to wait.
	if p.canary.Gated() || ptr.Deref(p.answer.Steered, 0) < 100 && p.holdsPodsBack() {
		return waitFor("the pods of %s have yet to become Ready", p.canary.Name)
	}
	if whyNoPin == "" {
		if !p.answer.UsesGate {
			return p.pin(ctx, service, revision.PodRevisionLabel, p.canary)
		}
		return p.pinByEndpointLabel(ctx, service)
	}

	p.except(p.canary.Name, "the old pods stay behind the Service %s until they are removed, because %s", service.GetName(), whyNoPin)
	if err := p.release(ctx, service.userObject); err != nil {
		return err
	}
	if err := p.awaitEndpoints(ctx, service.GetName(), p.canary, nil); err != nil {
		return err
	}
	split.Percent = 0
	return p.weighRoutes(ctx, split)
}

// withdraw takes all requests from a revision that has failed. It goes on past an object that the cluster will not let it change.
func (p *pass) withdraw(ctx context.Context, aim traffic.Aim) error {
	service, err := p.returnService(ctx, aim.Stable)
	if err != nil {
		return err
	}
	routes, err := p.releaseRoutes(ctx)
	if err == nil {
		err = p.maintainOwnService(ctx)
	}
	if err != nil {
		return err
	}
	if p.answer.Withdrawn {
		p.gated = aim.Gated
		return nil
	}

	if state, _ := p.canary.State(); p.Now.Sub(state.EndedAt) < withdrawalPatience {
		if err := p.awaitWithdrawal(ctx, service, routes, aim); err != nil {
			return err
		}
	}
	p.gated, p.answer.Steered, p.answer.SteeredAt, p.answer.Withdrawn = aim.Gated, new(0), p.Now, true
	p.event(corev1.EventTypeNormal, "TrafficSteered", "All traffic is back on %s", aim.Stable.Name)
	return nil
}

// returnService has the user's Service lead to the stable revision. It returns nil if that Service cannot.
func (p *pass) returnService(ctx context.Context, stable *revision.Revision) (*userService, error) {
	service, err := p.service(ctx, stable)
	if isWait(err) {
		return nil, p.releaseService(ctx)
	}
	if err != nil {
		return nil, err
	}
	pins := p.gateIsNotEnough(service, stable) && p.mayWrite(service)
	// A pin switches at once, and also covers the pods that were made at 100% and have no gate.
	if !pins && (len(p.ungatedPods()) > 0 || len(traffic.ReadyPods(p.canary, p.Pods)) > 0) {
		whyNoPin, err := p.whyNoPin(ctx, service)
		if err != nil {
			return nil, err
		}
		pins = whyNoPin == ""
	}
	if !pins {
		return service, p.release(ctx, service.userObject)
	}
	return service, p.unlessStuck(service.userObject, p.setPin(ctx, service, revision.PodRevisionLabel, stable))
}

func (p *pass) awaitWithdrawal(ctx context.Context, service *userService, routes []route, aim traffic.Aim) error {
	if service != nil {
		// The canary's pods stay Ready until the stable revision's have taken over.
		if err := p.awaitEndpoints(ctx, service.GetName(), aim.Stable, nil); err != nil {
			return err
		}
		p.gated = aim.Gated
		leaves := func(pod *corev1.Pod) bool {
			return p.canary.Runs(pod) && (service.isPinnedBy(revision.PodRevisionLabel) || aim.Gated && revision.HasReadinessGate(pod))
		}
		if err := p.awaitEndpoints(ctx, service.GetName(), aim.Stable, leaves); err != nil {
			return err
		}
	}
	for _, r := range routes {
		if err := r.router.Accepted(r.Unstructured); err != nil && r.GetName() == p.plan.Route && r.router.LeadsTo(p.split(), r.live()) {
			return waitFor("%v", err)
		}
	}
	return nil
}

func (p *pass) handBack(ctx context.Context, aim traffic.Aim) error {
	if err := p.releaseService(ctx); err != nil {
		return err
	}
	if _, err := p.releaseRoutes(ctx); err != nil {
		return err
	}
	// A rollout that goes on has nothing more to wait for.
	p.gated, p.answer.HandedBackAt, p.answer.Steered = aim.Gated, p.Now, new(100)
	return nil
}

func (p *pass) split() traffic.Split {
	return traffic.Split{Namespace: p.key.Namespace, Service: p.plan.Service, Canary: p.canary.Name}
}

// set writes the steered field of a user's object, and records how to hand it back.
func (p *pass) set(ctx context.Context, u *userObject, original, value json.RawMessage) error {
	edited, moves := u.edited(), !bytes.Equal(value, u.live())
	next := record{Config: p.key.Name, Revision: p.canary.Name, Service: p.plan.Service, UID: u.GetUID(), Original: original, Written: value}
	err := u.write(ctx, p.cluster, next, true)
	// After an error the write may have landed. The drain starts anew unless the cluster has refused it.
	if moves && p.answer.Steered != nil && !isRefusal(err) {
		p.answer.SteeredAt = p.Now
	}
	if err == nil && edited {
		p.event(corev1.EventTypeWarning, "TrafficOverwritten", "The %s was changed during the rollout of %s; it is steered again, and will be handed back in that new form", u, p.canary.Name)
	}
	return err
}
