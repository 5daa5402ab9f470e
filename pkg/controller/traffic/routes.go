package traffic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/release"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// maxSteeredRoutes bounds the writes of one step. docs/limits.md states it.
const maxSteeredRoutes = 64

// route is a user's route of any kind.
type route struct {
	*userObject
	router traffic.Router
}

// listRoutes returns all routes of the namespace, with those that have the plan's name first.
func (p *pass) listRoutes(ctx context.Context) (routes []route, served bool, _ error) {
	if p.plan.Route == "" {
		return nil, false, nil
	}
	for _, router := range traffic.Routers {
		listed, err := p.cluster.List(ctx, p.key.Namespace, router)
		if apierror.IgnoreNotFound(err) != nil {
			return nil, false, err
		}
		served = served || err == nil
		for _, object := range listed {
			at := len(routes)
			if object.GetName() == p.plan.Route {
				at = 0
			}
			routes = slices.Insert(routes, at, route{asUserObject(object), router})
		}
	}
	return routes, served, nil
}

// routesToSteer returns the routes that lead to the plan's Service and can be steered. It notes an exception for each that cannot.
// If that is the route that the plan names, it returns a waitError beside the others.
func (p *pass) routesToSteer(ctx context.Context) (fit []route, _ error) {
	routes, served, err := p.listRoutes(ctx)
	switch info := traffic.HTTPRoute.Info(); {
	case err != nil || p.plan.Route == "":
		return nil, err
	case !served:
		return nil, waitFor("the plan names the route %s, and this cluster does not serve %s (%s)", p.plan.Route, info.API, info.Resource.GroupVersion())
	}

	var unfit, unrelated error
	for _, r := range routes {
		named, leads := r.GetName() == p.plan.Route, r.router.LeadsTo(p.split(), p.originalRules(r))
		if !named && !leads && r.record.Config != p.key.Name {
			continue
		}
		why := p.whyUnfit(r, len(fit))
		switch {
		case why == nil:
			fit = append(fit, r)
			continue
		case named && leads:
			unfit = why
		case named:
			unrelated = why
		case leads:
			p.except(p.canary.Name, "%v", why)
		}
		if err := p.release(ctx, r.userObject); err != nil {
			return nil, err
		}
	}
	if len(fit) == 0 || fit[0].GetName() != p.plan.Route {
		unfit = cmp.Or(unfit, unrelated, traffic.Missing(p.plan.Route))
	}
	if unfit != nil {
		return fit, waitFor("%v", unfit)
	}
	return fit, nil
}

func (p *pass) whyUnfit(r route, steered int) error {
	current, _ := release.Of(p.Config)
	switch owner, rival := r.record.Config, p.rivalFor(r); {
	case rival != "":
		return fmt.Errorf("the %s is not steered during the rollout of the config %s, whose plan names it", r, rival)
	case owner != "" && owner != p.key.Name:
		return fmt.Errorf("the config %s steers the %s", owner, r)
	case owner == "" && current.Route == "":
		return fmt.Errorf("the %s is not steered, because the config's release plan no longer names a route", r)
	case owner == "" && !traffic.AccessOf(p.Config, current.Route).AllowsObject(r.Unstructured):
		return fmt.Errorf("the %s is not steered, because the plan's author may not update it", r)
	case steered >= maxSteeredRoutes:
		return fmt.Errorf("only %d of the routes to the Service %s are steered", maxSteeredRoutes, p.plan.Service)
	}
	split := p.split()
	split.Header = p.plan.Header
	return r.router.Check(split, r.GetName(), p.originalRules(r))
}

// rivalFor returns another config that needs the route for a rollout, or "". A config that names a route comes before one that merely finds it.
func (p *pass) rivalFor(r route) string {
	if r.GetName() == p.plan.Route {
		return ""
	}
	for _, other := range p.cache.ConfigsIn(p.key.Namespace) {
		if plan, _ := release.Of(other); other.Name != p.key.Name && plan.Route == r.GetName() && p.cache.RollsOut(cache.KeyOf(other), func(*revision.Revision) bool { return true }) {
			return other.Name
		}
	}
	return ""
}

// originalRules also takes the canary out of a route from which someone has removed only the record.
func (p *pass) originalRules(r route) json.RawMessage {
	if r.record.Config == "" && r.GetLabels()[traffic.ConfigLabel] == p.key.Name {
		return r.router.Unsteer(p.split(), r.live(), nil, nil)
	}
	return r.original()
}

// checkRoutes answers a rollout that asks, before its first stage, whether its route can be steered.
func (p *pass) checkRoutes(ctx context.Context) error {
	routes, err := p.routesToSteer(ctx)
	if err != nil {
		return err
	}
	for _, r := range routes {
		if r.GetName() != p.plan.Route {
			break
		}
		if r.record.Config != "" {
			return waitFor("the %s has yet to be handed back", r)
		}
		if err := r.router.Accepted(r.Unstructured); err != nil {
			return waitFor("%v", err)
		}
	}
	p.answer.RouteCheck = revision.RouteCheckPassed
	return nil
}

// weighRoutes writes the split to every route, and fails until the gateways have accepted the one that the plan names.
func (p *pass) weighRoutes(ctx context.Context, split traffic.Split) error {
	routes, waits := p.routesToSteer(ctx)
	for _, r := range routes {
		original := p.originalRules(r)
		rules := original
		if split.Percent > 0 || split.Header != "" {
			rules = r.router.Steer(split, original)
		}
		err := p.set(ctx, r.userObject, original, rules)
		if err != nil && !isRefusal(err) {
			return err
		}
		lags := err == nil && (p.answer.Steered == nil || p.Now.Sub(p.answer.SteeredAt) < restingRecheck)
		switch err = cmp.Or(err, r.router.Accepted(r.Unstructured)); {
		case err == nil:
		case r.GetName() == p.plan.Route:
			waits = cmp.Or(waits, waitFor("%v", err))
		case !lags:
			p.except(p.canary.Name, "%v", err)
		}
	}
	return waits
}

// releaseRoutes hands back every route that the config steers, and returns all routes.
func (p *pass) releaseRoutes(ctx context.Context) ([]route, error) {
	routes, _, err := p.listRoutes(ctx)
	for _, r := range routes {
		err = errors.Join(err, p.release(ctx, r.userObject))
	}
	return routes, p.unlessNeverSteered(err)
}
