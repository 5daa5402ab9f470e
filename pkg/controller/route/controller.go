// Package route keeps an HTTPRoute or an Ingress for each Route, and says in the Route's status whether it is served.
package route

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	routeclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/route/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// Controller holds what the controller of Routes needs.
type Controller struct {
	// Settings have only the name of the Gateway.
	Settings route.Settings
	// Own is a client of this server. Host and Dynamic are clients of the host cluster.
	Own     routeclient.Interface
	Host    kubernetes.Interface
	Dynamic dynamic.Interface
}

// Run works for one term as leader.
func (c *Controller) Run(ctx context.Context, budget *writebudget.Budget, workers int) {
	s := &syncer{Controller: c, budget: budget}
	loop := controller.NewLoop("route", s)
	s.view = newView(c, loop)
	// Without its caches, the controller would take Services and listeners for missing, and sites down. Run returns at once if start has failed.
	s.view.start(ctx)
	loop.Run(ctx, workers)
}

type syncer struct {
	*Controller
	view   *view
	budget *writebudget.Budget
}

// Sync leaves the objects of a missing Route alone, since the store may have lost it. The registry removes those of a deleted one.
func (s *syncer) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	r := s.view.route(key)
	if r == nil || r.DeletionTimestamp != nil {
		return 0, nil
	}
	settings, gatewayProblem := s.view.settings()
	wanted, verdict := s.decide(r, settings)
	kept, refusal, err := s.keep(ctx, r, wanted)
	if err != nil {
		return 0, err
	}
	switch {
	case gatewayProblem.isSet():
		verdict = gatewayProblem
	case verdict.isSet():
	case refusal.isSet():
		verdict = refusal
	default:
		verdict = acceptance(kept)
	}
	// After a change between Ingress and Gateway, the earlier object serves until its successor does.
	if !refusal.isSet() || !wanted.serves {
		err = s.prune(ctx, r, wanted.objects, wanted.serves && verdict.status != corev1.ConditionTrue)
	}
	if err = cmp.Or(err, s.writeStatus(ctx, r, verdict)); refusal.isSet() {
		return refusalRecheck, err
	}
	return 0, err
}

// refusalRecheck is the requeue after a refused write. No event tells that a quota, a policy or another object is out of the way.
const refusalRecheck = 10 * time.Second

// wanted are the objects that a Route should have.
type wanted struct {
	objects []route.Object
	// serves says that they lead to the Route's Services.
	serves bool
}

// decide also returns a verdict, if it is clear without the gateway that the Route is not served as written.
func (s *syncer) decide(r *routev1.Route, settings route.Settings) (wanted, verdict) {
	host := route.Host(r, settings.Domain)
	if route.ClaimsDomain(host, settings.Domain) {
		return wanted{}, refused("WildcardNotAllowed", "%s would take the hosts that are generated for all namespaces", host)
	}
	own := s.view.claimOf(r)
	siblings, rivals := s.view.neighbours(r)
	for _, rival := range rivals {
		switch {
		case !rival.Beats(own):
		case rival.Namespace == r.Namespace:
			return wanted{}, refused(route.HostAlreadyClaimed, "the Route %s already serves %s%s", rival.Name, host, r.Spec.Path)
		default:
			return wanted{}, refused(route.HostAlreadyClaimed, "a Route in another namespace already has %s", host)
		}
	}
	conversion := route.Convert(r, settings, route.Surroundings{
		Service: func(name string) *corev1.Service { return s.view.service(r.Namespace, name) }, RevisionServices: s.view.revisionServices(r), Siblings: siblings,
	})
	switch {
	case conversion.Serves():
		return wanted{conversion.Objects, true}, verdictOf(conversion.Findings)
	case conversion.Closed != nil:
		return wanted{objects: []route.Object{conversion.Closed}}, verdictOf(conversion.Findings)
	}
	return wanted{}, verdictOf(conversion.Findings)
}
