// Package route stores Routes.
package route

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// Storage is the resource routes.
type Storage struct {
	*genericregistry.Store
	host       metadata.Interface
	authorizer authorizer.UnconditionalAuthorizer
	domain     string
}

var _ rest.CategoriesProvider = (*Storage)(nil)

// Resources opens the store, and maps the group's resources to what serves them.
func Resources(options generic.RESTOptionsGetter, settings route.Settings, host metadata.Interface, access authorizer.UnconditionalAuthorizer) (map[string]rest.Storage, error) {
	users := strategy{base.NewStrategy(optional.Scheme), settings}
	store, err := base.NewStore(optional.Routes, options, users, table)
	if err != nil {
		return nil, err
	}
	store.ResetFieldsStrategy = users
	status := base.NewStatusREST(*store, statusStrategy{users})
	s, checkMetadata := &Storage{store, host, access, settings.Domain}, store.BeginUpdate
	s.BeginCreate = func(ctx context.Context, object runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		return base.NothingToFinish, s.authorize(ctx, object.(*routev1.Route), &routev1.Route{})
	}
	s.BeginUpdate = func(ctx context.Context, object, old runtime.Object, options *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		finish, err := checkMetadata(ctx, object, old, options)
		return finish, cmp.Or(err, s.authorize(ctx, object.(*routev1.Route), old.(*routev1.Route)))
	}
	return map[string]rest.Storage{"routes": s, "routes/status": status}, nil
}

// Categories puts Routes into `kubectl get all`.
func (*Storage) Categories() []string { return []string{"all"} }

// authorize asks for the further rights that a host or a certificate of the user's choice needs.
func (s *Storage) authorize(ctx context.Context, next, old *routev1.Route) error {
	next = next.DeepCopy()
	next.Namespace = genericrequest.NamespaceValue(ctx)
	now, before := certificateOf(next), certificateOf(old)
	isWildcard := func(r *routev1.Route) bool { return r.Spec.WildcardPolicy == routev1.WildcardPolicySubdomain }
	namesHost := !slices.Contains([]string{"", old.Spec.Host, route.GeneratedHost(next, s.domain)}, next.Spec.Host) ||
		next.Spec.Subdomain != "" && next.Spec.Subdomain != old.Spec.Subdomain || isWildcard(next) && !isWildcard(old)
	if namesHost || now != before && now != (certificate{}) {
		if err := s.require(ctx, next, "to name a host or a certificate", authorizer.AttributesRecord{Verb: "create", APIGroup: routev1.GroupName, Resource: "routes", Subresource: "custom-host"}); err != nil {
			return err
		}
	}
	if now.secret != "" && now.secret != before.secret {
		return s.require(ctx, next, "to serve the certificate of a Secret", authorizer.AttributesRecord{Verb: "get", Resource: "secrets", Name: now.secret})
	}
	return nil
}

// certificate has the fields of a Route that say which certificates are served and trusted.
type certificate struct{ certificate, key, chain, destinationCA, secret string }

func certificateOf(r *routev1.Route) certificate {
	config := ptr.Deref(r.Spec.TLS, routev1.TLSConfig{})
	return certificate{config.Certificate, config.Key, config.CACertificate, config.DestinationCACertificate, ptr.Deref(config.ExternalCertificate, routev1.LocalObjectReference{}).Name}
}

func (s *Storage) require(ctx context.Context, r *routev1.Route, purpose string, asked authorizer.AttributesRecord) error {
	asked.User, _ = genericrequest.UserFrom(ctx)
	asked.Namespace, asked.ResourceRequest = r.Namespace, true
	switch decision, _, err := s.authorizer.Authorize(ctx, asked); {
	case decision == authorizer.DecisionAllow:
		return nil
	case err != nil:
		return apierrors.NewServiceUnavailable(fmt.Sprintf("asking for the right %s: %v", purpose, err))
	}
	return apierrors.NewForbidden(optional.Routes.Resource, r.Name, fmt.Errorf("%s, %s needs the right to %s %s",
		purpose, asked.User.GetName(), asked.Verb, path.Join(asked.Resource, asked.Subresource, asked.Name)))
}
