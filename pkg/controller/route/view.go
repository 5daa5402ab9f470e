package route

import (
	"cmp"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"

	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// The indexes of the caches.
const (
	// byHost has each host, and "." before the wildcard that would cover it.
	byHost = "host"
	// byService has the Routes to a Service, and the Services of revisions that mirror it.
	byService = "service"
	byRoute   = "route"
)

// view answers the controller's questions from its caches.
type view struct {
	*Controller
	loop             *controller.Loop
	routes, services cache.SharedIndexInformer
	// host is replaced whole when the host begins to serve another resource.
	host atomic.Pointer[informers]
}

// informers have the objects that were made for Routes, the Gateways and their classes.
type informers map[schema.GroupVersionResource]cache.SharedIndexInformer

func indexed[T any](informer cache.SharedIndexInformer, index string, keys ...string) (found []T) {
	for _, key := range keys {
		objects, err := informer.GetIndexer().ByIndex(index, key)
		utilruntime.Must(err) // Only an unknown index fails.
		for _, object := range objects {
			found = append(found, object.(T))
		}
	}
	return found
}

// cached returns nil if the object or the informer is missing.
func cached[T any](informer cache.SharedIndexInformer, namespace, name string) *T {
	if informer == nil {
		return nil
	}
	found, _, _ := informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := found.(*T)
	return object
}

func (v *view) route(key types.NamespacedName) *routev1.Route {
	return cached[routev1.Route](v.routes, key.Namespace, key.Name)
}

func (v *view) service(namespace, name string) *corev1.Service {
	return cached[corev1.Service](v.services, namespace, name)
}

func (v *view) serves(kind route.Kind) bool { return (*v.host.Load())[kind.Resource] != nil }

func (v *view) object(kind route.Kind, namespace, name string) *unstructured.Unstructured {
	return cached[unstructured.Unstructured]((*v.host.Load())[kind.Resource], namespace, name)
}

func (v *view) made(index string, keys ...string) (found []*unstructured.Unstructured) {
	for _, kind := range route.Kinds {
		if informer := (*v.host.Load())[kind.Resource]; informer != nil {
			found = append(found, indexed[*unstructured.Unstructured](informer, index, keys...)...)
		}
	}
	return found
}

func (v *view) madeFor(namespace, routeName string) []*unstructured.Unstructured {
	return v.made(byRoute, namespace+"/"+routeName)
}

func (v *view) isSteered(r *routev1.Route) bool {
	object := v.object(route.HTTPRoute, r.Namespace, r.Name)
	return object != nil && object.GetLabels()[traffic.ConfigLabel] != ""
}

func (v *view) revisionServices(r *routev1.Route) map[string][]string {
	found := map[string][]string{}
	for _, target := range route.Targets(r) {
		for _, service := range indexed[*corev1.Service](v.services, byService, r.Namespace+"/"+target.Name) {
			found[target.Name] = append(found[target.Name], service.Name)
		}
		slices.Sort(found[target.Name])
	}
	return found
}

// hostKeys are what a host is indexed by, and overlappingKeys what finds the hosts that overlap with it.
func hostKeys(host string) []string {
	if host == "" {
		return nil
	}
	return []string{host, "." + route.WildcardOf(host)}
}

func overlappingKeys(host string) []string {
	switch wildcard := route.WildcardOf(host); host {
	case "":
		return nil
	case wildcard:
		return []string{"." + wildcard}
	default:
		return []string{host, wildcard}
	}
}

// hostOf is empty for an object that lets no requests in.
func hostOf(object *unstructured.Unstructured) string {
	if hosts, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "hostnames"); len(hosts) > 0 {
		return hosts[0]
	}
	if rules, _, _ := unstructured.NestedSlice(object.Object, "spec", "rules"); len(rules) > 0 {
		host, _ := rules[0].(map[string]any)["host"].(string)
		return host
	}
	return ""
}

// claimedHost is empty for a Route that claims none.
func (v *view) claimedHost(r *routev1.Route) string {
	if host := route.Host(r, v.Settings.Domain); r.DeletionTimestamp == nil && !route.ClaimsDomain(host, v.Settings.Domain) {
		return host
	}
	return ""
}

func (v *view) claimOf(r *routev1.Route) route.HostClaim {
	host := v.claimedHost(r)
	return route.HostClaim{
		NamespacedName: types.NamespacedName{Namespace: r.Namespace, Name: r.Name}, Host: host, Prefix: route.Prefix(r), Created: r.CreationTimestamp.Time,
		Served: slices.ContainsFunc(v.madeFor(r.Namespace, r.Name), func(object *unstructured.Unstructured) bool { return hostOf(object) == host }),
	}
}

// siblingsOf returns the other Routes of the namespace whose hosts overlap with the Route's.
// One that is lost, while its objects serve on, is taken to have the whole host.
func (v *view) siblingsOf(r *routev1.Route) []*routev1.Route {
	siblings := slices.DeleteFunc(indexed[*routev1.Route](v.routes, byHost, overlappingKeys(v.claimedHost(r))...), func(other *routev1.Route) bool {
		return other.Namespace != r.Namespace || other.UID == r.UID
	})
	for _, claim := range v.claimsTo(v.claimedHost(r)) {
		if claim.Namespace == r.Namespace && v.route(claim.NamespacedName) == nil {
			siblings = append(siblings, &routev1.Route{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}, Spec: routev1.RouteSpec{Host: claim.Host}})
		}
	}
	slices.SortFunc(siblings, func(a, b *routev1.Route) int { return cmp.Compare(a.Name, b.Name) })
	return siblings
}

// claimsTo returns all claims to hosts that overlap with this one.
func (v *view) claimsTo(host string) (claims []route.HostClaim) {
	for _, r := range indexed[*routev1.Route](v.routes, byHost, overlappingKeys(host)...) {
		claims = append(claims, v.claimOf(r))
	}
	for _, object := range v.made(byHost, overlappingKeys(host)...) {
		if key := (types.NamespacedName{Namespace: object.GetNamespace(), Name: route.MadeFor(object)}); v.route(key) == nil && !route.ClaimsDomain(hostOf(object), v.Settings.Domain) {
			claims = append(claims, route.HostClaim{NamespacedName: key, Host: hostOf(object), Created: object.GetCreationTimestamp().Time, Served: true})
		}
	}
	slices.SortFunc(claims, func(a, b route.HostClaim) int { return cmp.Compare(a.String(), b.String()) })
	return claims
}
