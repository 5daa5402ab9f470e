// Package route keeps an HTTPRoute or an Ingress for each Route, and says in the Route's status whether it is served.
package route

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	finish := func(current []*unstructured.Unstructured, v verdict, spare func(route.Kind) bool) error {
		return cmp.Or(s.prune(ctx, r, current, spare), s.writeStatus(ctx, r, v))
	}
	siblings, lost := s.claimHost(r)
	if lost.isSet() {
		return 0, finish(nil, lost, func(route.Kind) bool { return false })
	}
	settings, noGateway := s.view.settings()
	if noGateway.isSet() {
		// A mistake in the server's settings takes no site down.
		return 0, finish(nil, noGateway, func(route.Kind) bool { return true })
	}
	conversion := route.Convert(r, settings, route.Surroundings{
		Service: func(name string) *corev1.Service { return s.view.service(r.Namespace, name) }, RevisionServices: s.view.revisionServices(r), Siblings: siblings,
	})
	kept, refusal, err := s.keep(ctx, r, conversion.ForCluster())
	switch found := verdictOf(conversion.Findings); {
	case err != nil:
		return 0, err
	case refusal.isSet():
		return refusalRecheck, finish(kept, cmp.Or(found, refusal), func(route.Kind) bool { return conversion.Serves() })
	default:
		// After a change between Ingress and Gateway, the earlier object serves until its successor does.
		accepted := acceptance(r, kept)
		return 0, finish(kept, cmp.Or(found, accepted), func(kind route.Kind) bool {
			return conversion.Serves() && accepted.status != corev1.ConditionTrue && (kind == route.Ingress) == (settings.Gateway.Name != "")
		})
	}
}

// refusalRecheck is the requeue after a refused write. No event tells that a quota, a policy or another object is out of the way.
const refusalRecheck = 10 * time.Second

// claimHost returns the Route's siblings, or a verdict if it does not get its host.
func (s *syncer) claimHost(r *routev1.Route) ([]*routev1.Route, verdict) {
	host := route.Host(r, s.Settings.Domain)
	if route.ClaimsDomain(host, s.Settings.Domain) {
		return nil, refused("WildcardNotAllowed", "%s would take the hosts that are generated for all namespaces", host)
	}
	own := s.view.claimOf(r)
	for _, rival := range s.view.claimsTo(host) {
		// A rival that has lost the host itself stands in nobody's way.
		switch beatsRival := func(other route.HostClaim) bool { return other.Beats(rival) }; {
		case !rival.Beats(own) || slices.ContainsFunc(s.view.claimsTo(rival.Host), beatsRival):
		case rival.Namespace == r.Namespace:
			return nil, refused(route.HostAlreadyClaimed, "the Route %s already serves %s%s", rival.Name, host, r.Spec.Path)
		default:
			return nil, refused(route.HostAlreadyClaimed, "a Route in another namespace already has %s", host)
		}
	}
	return s.view.siblingsOf(r), verdict{}
}
